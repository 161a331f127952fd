import type { Mirror } from "../src/git/types.ts";
import type { GitHub, RepositoryRef } from "../src/github/types.ts";
import type { Attended, Lease, Log, Sessions } from "../src/run/ports.ts";
import type { Entry } from "../src/session/events.ts";
import type { Request } from "../src/session/request.ts";
import type { Pace } from "./session/pace.ts";

/** What one job brings to its thread's session. */
export interface Visit {
  readonly github: GitHub;
  readonly repository: RepositoryRef;
  readonly mirror: Mirror;
  /** A folder of this job's own. */
  readonly folder: string;
  /** The secret that the stored state is encrypted under. */
  readonly secret: string;
  /** The name after `@` that also begins a command. */
  readonly slug: string;
  /** What the job's own event asks. Its `thread` is the one to visit, and may be `NO_THREAD`. */
  readonly trigger: Request;
  /** Aborts when the runner cancels the job. */
  readonly signal: AbortSignal;
  readonly log: Log;
  /** Intervals other than the usual ones. */
  readonly pace?: Partial<Pace>;
  /** Checks a request and answers it, or posts it. */
  admit(request: Request, sessions: Sessions): Promise<void>;
  attend(lease: Lease): Promise<Attended>;
}

export interface Visited {
  /** The whole journal, as the job left it or last saw it. */
  readonly entries: readonly Entry[];
  /** The position of the last entry that was there before this job did anything. */
  readonly before: number;
}

/** The stored state cannot be used. The message says why, and how the thread can start afresh. */
export class StateError extends Error {
  override readonly name = "StateError";
}
