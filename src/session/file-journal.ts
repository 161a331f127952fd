import { mkdir, open, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Entry } from "./events.ts";
import { lockFolder } from "./folder-lock.ts";
import type { Journal } from "./journal.ts";
import { checkBlobName, checkContinues, missingBlob, parseEntry } from "./journal-checks.ts";
import { parseJson } from "./json.ts";
import { oneAtATime } from "./turns.ts";

const NEWLINE = 0x0a;

/** Each line is an entry. All but the last of one append carry `more`, which shows where a torn append began. */
type Line = Entry & { readonly more?: true };

/** Opens, or starts, the journal in `folder`: `journal.jsonl` and `blobs/`. It has one writer until `close`. */
export async function openFileJournal(folder: string): Promise<Journal & { close(): Promise<void> }> {
  const lock = await lockFolder(folder);
  if (!lock) throw new Error(`The session in ${folder} is in use. Wait for its run to end, or start a new session.`);
  const path = join(folder, "journal.jsonl");
  const blobs = join(folder, "blobs");
  let { length, size } = await repair(path).catch(async (error: unknown) => {
    await lock.release();
    throw error;
  });
  await mkdir(blobs, { recursive: true, mode: 0o700 });
  const file = await open(path, "a");

  let closing: Promise<void> | undefined;
  const inTurn = oneAtATime();
  async function write(work: () => Promise<void>): Promise<void> {
    if (closing) throw new Error(`${path} is closed. Open it again to write to it.`);
    await inTurn(work);
  }

  return {
    read: () => inTurn(async () => wholeAppends(await readFile(path), path).entries),
    append: (entries) =>
      write(async () => {
        checkContinues(entries, length);
        const lines = entries.map((entry, index) => (index < entries.length - 1 ? { ...entry, more: true } : entry));
        const bytes = Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
        try {
          await file.appendFile(bytes);
        } catch (error) {
          await file.truncate(size);
          throw error;
        }
        length += entries.length;
        size += bytes.length;
      }),
    putBlob: (name, bytes) =>
      write(async () => {
        checkBlobName(name);
        const partial = join(blobs, "_partial");
        await writeFile(partial, bytes, { mode: 0o600 });
        await rename(partial, join(blobs, name));
      }),
    async getBlob(name) {
      checkBlobName(name);
      return readFile(join(blobs, name)).catch((error: NodeJS.ErrnoException) => {
        throw error.code === "ENOENT" ? missingBlob(name, folder) : error;
      });
    },
    close() {
      closing ??= inTurn(() => file.close().finally(lock.release));
      return closing;
    },
  };
}

/** The entries so far, without taking the journal from its writer. */
export async function readFileJournal(folder: string): Promise<Entry[]> {
  const path = join(folder, "journal.jsonl");
  return wholeAppends(await readFile(path), path).entries;
}

/** Leaves the file ending with the newline of its last whole append. */
async function repair(path: string): Promise<{ length: number; size: number }> {
  const file = await open(path, "a+", 0o600);
  try {
    const bytes = await file.readFile();
    const { entries, size } = wholeAppends(bytes, path);
    if (size < bytes.length) await file.truncate(size);
    if (size > bytes.length) await file.appendFile("\n");
    return { length: entries.length, size };
  } finally {
    await file.close();
  }
}

/** `size` is the length of the whole appends in bytes, counting a last newline even where it is missing. */
function wholeAppends(bytes: Buffer, path: string): { entries: Entry[]; size: number } {
  const decoder = new TextDecoder();
  const entries: Entry[] = [];
  let whole = { length: 0, size: 0 };
  for (let start = 0; start < bytes.length; ) {
    const newline = bytes.indexOf(NEWLINE, start);
    const end = newline === -1 ? bytes.length : newline;
    const text = decoder.decode(bytes.subarray(start, end));
    start = end + 1;
    if (text.trim() === "" || (newline === -1 && parseJson(text) === undefined)) continue;
    const { more, ...entry }: Line = parseEntry(text, entries.length + 1, path);
    entries.push(entry);
    if (!more) whole = { length: entries.length, size: start };
  }
  return { entries: entries.slice(0, whole.length), size: whole.size };
}
