import type { Entry } from "./events.ts";

/** Where one session's entries are kept, with the checkpoints that they name. */
export interface Journal {
  read(): Promise<Entry[]>;
  /** Stores all of the entries or none. Rejects once the writer no longer holds the session. */
  append(entries: readonly Entry[]): Promise<void>;
  /** Stores bytes under a name made of letters, digits, `.` and `-`. Repeating it is harmless. */
  putBlob(name: string, bytes: Uint8Array): Promise<void>;
  getBlob(name: string): Promise<Uint8Array>;
}
