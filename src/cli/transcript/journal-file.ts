import { createReadStream } from "node:fs";
import type { Entry } from "../../session/events.ts";
import { parseEntry } from "../../session/journal-checks.ts";
import { parseJson } from "../../session/json.ts";
import { UsageError } from "../exit.ts";

const MAX_MIB = 256;
const EXPECTED = "Give a journal.jsonl, a transcript's .jsonl, or the output of `run --json`.";

/** Reads a whole journal, or a stretch of one such as a published run. `-` is standard input. */
export async function readJournalFile(path: string, warn: (text: string) => void): Promise<Entry[]> {
  const name = path === "-" ? "Standard input" : path;
  const lines = decode(await readBytes(path, name)).split("\n");
  const entries: Entry[] = [];
  for (const [index, line] of lines.entries()) {
    if (line.trim() === "") continue;
    const value = parseJson(line);
    const previous = entries.at(-1)?.position;
    if (previous && value === undefined && index === lines.length - 1) {
      warn(`${name} ends in the middle of line ${index + 1}, which is left out.`);
      break;
    }
    const { v, position, type, at } = Object(value);
    const where = `${name}, line ${index + 1}`;
    if (typeof v !== "number" || typeof position !== "number" || typeof type !== "string" || typeof at !== "string") {
      throw new UsageError(`${where}: this is not a journal entry. ${EXPECTED}`);
    }
    if (previous && position !== previous + 1) {
      throw new UsageError(`${where}: entry ${position} follows entry ${previous}. Lines are missing or out of order.`);
    }
    try {
      entries.push(parseEntry(line, position, name));
    } catch (cause) {
      throw new UsageError((cause as Error).message, { cause });
    }
  }
  if (entries.length === 0) throw new UsageError(`${name} is empty. ${EXPECTED}`);
  return entries;
}

async function readBytes(path: string, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > MAX_MIB * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new UsageError(`${name} cannot be read (${(cause as NodeJS.ErrnoException).code}). ${EXPECTED}`, { cause });
  }
  if (size > MAX_MIB * 2 ** 20)
    throw new UsageError(`${name} is larger than ${MAX_MIB} MiB. Give a part of its lines.`);
  return Buffer.concat(chunks);
}

/** Windows PowerShell's `>` writes UTF-16. */
function decode(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}
