import { type Entry, JOURNAL_VERSION } from "./events.ts";

/** Reads the stored entry that belongs at `position`. `journal` names its journal in errors. */
export function parseEntry(text: string, position: number, journal: string): Entry {
  const damaged = (cause?: unknown): Error =>
    new Error(`${journal} is damaged at entry ${position}. Restore it from a backup, or start a new session.`, {
      cause,
    });
  let entry: Partial<Entry> | null;
  try {
    entry = JSON.parse(text);
  } catch (error) {
    throw damaged(error);
  }
  if (typeof entry?.v === "number" && entry.v > JOURNAL_VERSION) {
    throw new Error(
      `${journal} is in format ${entry.v}, and this Countersign reads format ${JOURNAL_VERSION}. Upgrade Countersign.`,
    );
  }
  if (entry?.v !== JOURNAL_VERSION || entry.position !== position || typeof entry.type !== "string") throw damaged();
  return entry as Entry;
}

/** Refuses entries that do not continue a journal of `length` entries. */
export function checkContinues(entries: readonly Entry[], length: number): void {
  for (const [index, { position }] of entries.entries()) {
    const expected = length + index + 1;
    if (position !== expected) {
      throw new Error(`The journal's next position is ${expected}, not ${position}. Read it again before appending.`);
    }
  }
}

export function checkBlobName(name: string): void {
  if (!/^[A-Za-z0-9.-]{1,200}$/.test(name) || name === "." || name === "..") {
    throw new Error(`${JSON.stringify(name)} cannot name a blob. Use up to 200 letters, digits, "." and "-".`);
  }
}

export function missingBlob(name: string, journal: string): Error {
  return new Error(`${journal} has no blob named ${name}. Restore it from a backup, or start a new session.`);
}
