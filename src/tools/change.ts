import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { decode } from "./codec.ts";
import { callHost } from "./host.ts";
import { beginning } from "./limits.ts";
import { type ToolContext, ToolError } from "./tool.ts";

const MAX_FILE_MIB = 8;
const MAX_FILE_BYTES = MAX_FILE_MIB * 1024 * 1024;
const DIFF_ROOM = { maxLines: 400, maxBytes: 16_384 };
const DIFF_MS = 200;
/** The time limit covers the comparison, but not splitting and printing, which would hold up the worker's other runs. */
const DIFF_MAX_LENGTH = 1_000_000;

/** A file as it was before a change. */
export type Original = { readonly path: string; readonly version?: string } & (
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "missing" | "opaque"; readonly problem: string }
);

export async function loadOriginal(filePath: string, context: ToolContext): Promise<Original> {
  const file = await callHost(context, "file.load", { path: filePath, maxBytes: MAX_FILE_BYTES });
  const { path } = file;
  if (file.kind === "too-large") {
    return { kind: "opaque", path, problem: `${path} is larger than ${MAX_FILE_MIB} MiB. Change it with bash.` };
  }
  const { version } = file;
  if (file.kind === "missing") return { kind: "missing", path, version, problem: file.advice };
  const text = decode(Buffer.from(file.base64, "base64"));
  if (text !== undefined) return { kind: "text", path, version, text };
  const problem = `${path} is not UTF-8 text, so this would damage it. Change it with bash, keeping its encoding.`;
  return { kind: "opaque", path, version, problem };
}

export function requireStorable(path: string, bytes: number): void {
  if (bytes > MAX_FILE_BYTES) throw new ToolError(`${path} would exceed ${MAX_FILE_MIB} MiB. Produce it with bash.`);
}

/** Writes `text` unless the file has changed since it was loaded, and returns the diff. */
export async function storeChange(original: Original, text: string, context: ToolContext): Promise<string> {
  const { path, version } = original;
  requireStorable(path, Buffer.byteLength(text));
  if (/\p{Surrogate}/u.test(text)) {
    throw new ToolError(`This would leave half of a surrogate pair in ${path}. Write whole characters.`);
  }
  await callHost(context, "file.store", { path, text, replaces: version });
  return unifiedDiff(original, text);
}

function unifiedDiff(original: Original, after: string): string {
  const from = original.kind === "missing" ? "/dev/null" : `a/${original.path}`;
  const to = `b/${original.path}`;
  const summary = `Files ${from} and ${to} differ\n`;
  const before = original.kind === "text" ? original.text : "";
  if (original.kind === "opaque" || Math.max(before.length, after.length) > DIFF_MAX_LENGTH) return summary;
  const options = { context: 3, timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(from, to, before, after, undefined, undefined, options);
  if (diff === undefined) return summary;
  const shown = beginning(diff, DIFF_ROOM);
  return shown === diff ? diff : `${shown}\n[The rest of the diff is left out.]\n`;
}
