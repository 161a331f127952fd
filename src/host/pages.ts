import { constants } from "node:fs";
import { open, readdir } from "node:fs/promises";
import type { Params, Result } from "../sandbox/protocol/methods.ts";
import { namedEncoding } from "./encoding.ts";
import type { HostContext } from "./handlers.ts";
import { describeMissing, type Location, locate, requireRegular } from "./paths.ts";
import { versionOf } from "./store.ts";

const CHUNK_BYTES = 64 * 1024;
const SAMPLE_BYTES = 4096;
const MAX_SCAN_MIB = 256;
const BINARY_NAME = /\.(zip|tar|gz|bz2|xz|7z|jar|war|class|exe|dll|so|dylib|o|a|wasm|pyc|docx?|xlsx?|pptx?|od[tsp])$/i;

export async function readPage(params: Params["file.page"], context: HostContext): Promise<Result<"file.page">> {
  const location = locate(params, context.root);
  if (!location.stats) throw new Error(describeMissing(location));
  const folder = location.stats.isDirectory();
  if (!folder) requireRegular(location.path, location.stats);
  const about = { path: location.path, version: folder ? undefined : versionOf(location) };

  const batches = folder ? [await namesIn(location)] : linesOf(location, params.maxLineLength, context);
  const lines: string[] = [];
  let number = 0;
  let bytes = 0;
  for await (const batch of batches) {
    for (const line of batch) {
      if (++number < params.offset) continue;
      // Each line is counted with the number that will be shown before it.
      bytes += Buffer.byteLength(`${number}: ${line}\n`);
      if (lines.length === params.maxLines || (bytes > params.maxBytes && lines.length > 0))
        return { ...about, lines, more: true };
      lines.push(line);
    }
  }
  if (params.offset > Math.max(number, 1)) {
    throw new Error(`${location.path} ends at ${folder ? "entry" : "line"} ${number}. Use a smaller offset.`);
  }
  return { ...about, lines, more: false };
}

async function namesIn({ real }: Location): Promise<string[]> {
  const entries = await readdir(real, { withFileTypes: true });
  return entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name)).sort();
}

/** Yields the lines a chunk at a time, and holds no more of a long line than will be shown. */
async function* linesOf(
  { real, path }: Location,
  maxLength: number,
  { root, signal }: HostContext,
): AsyncGenerator<string[]> {
  const file = await open(real, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    let decoder = new TextDecoder();
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let unfinished = "";
    for (let scanned = 0; scanned < MAX_SCAN_MIB * 1024 * 1024; ) {
      signal.throwIfAborted();
      const chunk = buffer.subarray(0, (await file.read(buffer)).bytesRead);
      if (chunk.length === 0) {
        const last = unfinished + decoder.decode();
        if (last) yield [shorten(last, maxLength)];
        return;
      }
      if (scanned === 0) {
        const encoding = knownEncoding(namedEncoding(real, root, chunk));
        decoder = new TextDecoder(encoding);
        const sample = chunk.subarray(0, SAMPLE_BYTES);
        if (isBinary(real, encoding ? Buffer.from(new TextDecoder(encoding).decode(sample)) : sample)) {
          throw new Error(`${path} is binary, or text in an unknown encoding. Inspect it with bash.`);
        }
      }
      scanned += chunk.length;
      const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
      // Two more, so that a line which is too long still is after losing a carriage return.
      unfinished = (lines.pop() ?? "").slice(0, maxLength + 2);
      yield lines.map((line) => shorten(line, maxLength));
    }
    throw new Error(`Only the first ${MAX_SCAN_MIB} MiB of ${path} can be read. Use bash, with tail or sed.`);
  } finally {
    await file.close();
  }
}

function knownEncoding(name: string | undefined): string | undefined {
  try {
    return name && new TextDecoder(name.replace(/-BOM$/i, "")).encoding;
  } catch {
    return undefined;
  }
}

function shorten(ended: string, maxLength: number): string {
  const line = ended.endsWith("\r") ? ended.slice(0, -1) : ended;
  if (line.length <= maxLength) return line;
  // Providers refuse half of a surrogate pair.
  return `${line.slice(0, maxLength).replace(/\p{Surrogate}$/u, "")} [line cut at ${maxLength} characters]`;
}

function isBinary(name: string, sample: Buffer): boolean {
  if (BINARY_NAME.test(name) || sample.includes(0)) return true;
  const controls = sample.filter((byte) => byte < 9 || (byte > 13 && byte < 32));
  return controls.length > sample.length * 0.3;
}
