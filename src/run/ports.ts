import type { RepositoryRef } from "../github/types.ts";
import type { Entry } from "../session/events.ts";
import type { Journal } from "../session/journal.ts";
import type { Request } from "../session/request.ts";
import type { Session } from "../session/session.ts";

/** What anyone may do with a thread's session, without holding its lease. */
export interface Sessions {
  /** Adds the request to the inbox and has the session attended. A key that it has seen before changes nothing. */
  post(repository: RepositoryRef, request: Request): Promise<void>;
  /** Whether the thread has a session. */
  has(repository: RepositoryRef, thread: number): Promise<boolean>;
  /** The journal so far. It is empty when the thread has no session. */
  read(repository: RepositoryRef, thread: number): Promise<Entry[]>;
}

/** The right to work on one session, which one worker has at a time. */
export interface Lease {
  readonly session: string;
  /** Counts the session's leases, where the store does. */
  readonly epoch?: number;
  /** Ends the name of each folder and container made under the lease, so that they can be swept after it. */
  readonly mark?: string;
  readonly repository: RepositoryRef;
  readonly journal: Journal;
  readonly inbox: Inbox;
  /** Aborts when the lease is lost or the worker is shutting down. The run is then left for the next holder. */
  readonly signal: AbortSignal;
  /** Aborts some time before `signal` when the worker is shutting down. Calls under way may finish, and none begins. */
  readonly leaving?: AbortSignal;
  /** Set on a lease that is outside the limits on concurrency: for hearing a `stop` or a verdict, with no sandbox. */
  readonly errand?: boolean;
  /** Rejects unless the lease is still held. Once it resolves, nobody else can have the session for a while. */
  confirm?(): Promise<void>;
  /** Makes this the session of another thread too: the pull request opened for an issue. */
  follow(thread: number): Promise<void>;
  /** Lets others watch the session for as long as the lease lasts. */
  show?(session: Session): void;
  /** Where people can watch it, if anywhere. */
  pageUrl?(): Promise<string | undefined>;
}

export interface Inbox {
  /** The requests that are not settled, oldest first. */
  pending(): Promise<Request[]>;
  settle(key: string): Promise<void>;
  /** Calls back soon after a request arrives, and perhaps at other times. Returns the way to stop. */
  watch(listener: () => void): () => void;
}

/** What the holder of a lease leaves behind. */
export interface Attended {
  /** When to attend the session again even if nothing arrives. */
  readonly wakeAt?: Date;
  /** Set when work is left for the next holder. What has begun goes before what is only waiting. */
  readonly left?: "begun" | "waiting";
}

/** The part of a structured logger that we use. */
export type Log = Record<"info" | "warn" | "error", (fields: object, message: string) => void>;
