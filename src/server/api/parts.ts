import type { Log } from "../../run/ports.ts";
import type { Database } from "../../store/database.ts";
import type { Redactor } from "../../transcript/redact.ts";
import type { Settings } from "../settings.ts";

/** What the API's routes are built from. They reach workers only through the database. */
export interface ApiParts {
  readonly database: Database;
  /** Everything that is served from a journal goes through it. */
  readonly redactor: Redactor;
  readonly settings: Settings;
  readonly log: Log;
  /** Hears of each new request once it is durable. */
  posted(session: string): void;
}
