import type { Config } from "../config/config.ts";
import type { ModelConfig } from "../config/definitions.ts";
import type { Layer } from "../config/layer.ts";
import type { LoadOptions } from "../config/load.ts";
import type { Environment } from "../environment/environment.ts";
import type { Ref } from "../git/refs.ts";
import type { Mirror } from "../git/types.ts";
import type { OwnerFileReader } from "../github/api/owner-file.ts";
import type { GitHub, Repository, Thread } from "../github/types.ts";
import type { Model } from "../model/model.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import type { Start } from "../session/events.ts";
import type { Request } from "../session/request.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import type { Redactor } from "../transcript/redact.ts";
import type { Lease, Log } from "./ports.ts";

/** What an entrance provides for work on one repository. */
export interface Workshop {
  readonly github: GitHub;
  readonly engine: Engine;
  readonly operator: Layer;
  /** A workflow's inputs, which win over the repository's configuration. */
  readonly overrides?: LoadOptions["overrides"];
  /** Absent where the credentials reach only this repository. */
  readonly readOwnerFile?: OwnerFileReader;
  /** Gives tokens that only read another of the owner's repositories, by its name. Absent where none can be made. */
  readonly readToken?: (name: string) => Promise<(() => Promise<string>) | undefined>;
  /** Set where the journal is kept within reach of people who may not approve, so that its approvals prove nothing. */
  readonly distrustsJournal?: boolean;
  /** Workspaces go in its `runs`, and transcripts that stay on the server in its `transcripts`. */
  readonly data: string;
  /** The folder for this repository's cached `setup` results. Absent where no folder outlasts the run. */
  readonly setupCache?: string;
  readonly redactor: Redactor;
  readonly log: Log;
  /** Set when what the token pushes starts no workflow. */
  readonly cannotStartCi?: true;
  /** In US dollars, since midnight in UTC. Absent where no count is kept across sessions. */
  spentToday?(): Promise<{ repository: number; installation: number }>;
  openMirror(repository: Repository): Promise<Mirror>;
  openModel(id: string, settings: ModelConfig | undefined): Promise<Model>;
}

/** A session under its lease. */
export interface Desk extends Workshop {
  readonly lease: Lease;
  readonly session: Session;
}

/** A run on that desk. */
export interface Assignment extends Desk {
  readonly run: Run;
  /** The request that began the run, which is where its receipt goes. */
  readonly request: Request;
  /** This worker's own folder for the run. It is removed afterwards. */
  readonly folder: string;
}

/** A run whose repository has been fetched and whose configuration has been read. */
export interface Job extends Assignment {
  readonly repository: Repository;
  /** Like all that `github` reads for a job, it is as the requester saw it. */
  readonly thread: Thread;
  /** `github`, for a request that has yet to join the run. */
  seenBy(request: Request): GitHub;
  readonly mirror: Mirror;
  readonly start: Start;
  readonly config: Config;
  readonly environment: Environment;
  /** The branches and tags that its workspaces get. Absent where it will have no use for them. */
  readonly refs?: readonly Ref[];
}
