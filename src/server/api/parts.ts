import type { Broadcast } from "../../../queue/broadcast.ts";
import type { Log } from "../../run/ports.ts";
import type { Database } from "../../store/database.ts";
import type { Redactor } from "../../transcript/redact.ts";
import type { Settings } from "../settings.ts";

/** What the API's routes are built from. They reach workers only through the database and the broadcast. */
export interface ApiParts {
  readonly database: Database;
  /** Everything that is served from a journal goes through it. */
  readonly redactor: Redactor;
  readonly settings: Settings;
  readonly log: Log;
  readonly broadcast: Broadcast;
  /** Aborts when the server begins to shut down. */
  readonly closing: AbortSignal;
  /** Hears of each new request once it is durable. */
  posted(session: string): void;
}
