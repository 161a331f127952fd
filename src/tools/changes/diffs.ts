import { createHash } from "node:crypto";
import { createTwoFilesPatch, FILE_HEADERS_ONLY, formatPatch, type StructuredPatchHunk, structuredPatch } from "diff";
import type { Shown, ShownFile } from "../../session/ask.ts";
import { beginning } from "../limits.ts";
import type { Change, Original } from "./change.ts";

const DIFF_ROOM = { maxLines: 400, maxBytes: 16_384 };
const DIFF_MS = 200;
/** The time limit covers the comparison, but not splitting and printing, which would hold up the worker's other runs. */
const DIFF_MAX_LENGTH = 1_000_000;
/** An answer is bound to the diff that it saw, so a preview's effort is limited by a count and not by the clock. */
const MAX_LINES_COMPARED = 1000;

/** The diff for the journal, which may be cut. */
export function briefDiffs(changes: readonly Change[]): string {
  let diffs = "";
  for (const { original, after } of changes) {
    const diff = diffs.length < DIFF_ROOM.maxBytes && briefDiff(original, after?.text);
    diffs += diff || summaryOf(original, after?.text);
  }
  return diffs;
}

export function briefDiff(original: Original, text: string | undefined): string {
  const [from, to] = namesOf(original, text);
  const after = text ?? "";
  const summary = summaryOf(original, text);
  const before = original.kind === "text" ? original.text : "";
  if (original.kind === "opaque" || Math.max(before.length, after.length) > DIFF_MAX_LENGTH) return summary;
  const options = { context: 3, timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(from, to, before, after, undefined, undefined, options);
  if (diff === undefined) return summary;
  const shown = beginning(diff, DIFF_ROOM);
  return shown === diff ? diff : `${shown}\n[The rest of the diff is left out.]\n`;
}

/** The diff for an ask, which leaves nothing out. */
export function wholeDiff(changes: readonly Change[]): Shown {
  const parts = changes.map(showChange);
  return { form: "diff", text: parts.map(({ text }) => text).join(""), files: parts.map(({ file }) => file) };
}

function showChange({ original, after: content }: Change): { text: string; file: ShownFile } {
  const [oldFileName, newFileName] = namesOf(original, content?.text);
  const after = content?.text ?? "";
  const before = original.kind === "text" ? original.text : "";
  const options = { context: 3, maxEditLength: MAX_LINES_COMPARED };
  const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks ?? [replacement(before, after)];
  const diff = formatPatch(
    { oldFileName, newFileName, oldHeader: undefined, newHeader: undefined, hunks },
    FILE_HEADERS_ONLY,
  );
  const fate = content ? "replaces" : "removes";
  const note =
    original.kind === "opaque" ? `The old file is binary or too large to show. This ${fate} all of it.\n` : "";
  const blob = content && blobOf(content.encoding.encode(after));
  const line = before ? firstChangedLine(before, after) : undefined;
  const from = original.kind === "text" ? blobOf(original.encoding.encode(before)) : undefined;
  return { text: note + diff, file: { path: original.path, from, blob, line } };
}

function blobOf(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

function summaryOf(original: Original, after: string | undefined): string {
  return `Files ${namesOf(original, after).join(" and ")} differ\n`;
}

function namesOf({ kind, path }: Original, after: string | undefined): [from: string, to: string] {
  return [kind === "missing" ? "/dev/null" : `a/${path}`, after === undefined ? "/dev/null" : `b/${path}`];
}

/** Every old line removed, and every new one added. */
function replacement(before: string, after: string): StructuredPatchHunk {
  const [removed, added] = [linesOf(before), linesOf(after)];
  const marked = (sign: string, lines: string[]): string[] =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? sign + line.slice(0, -1) : [sign + line, "\\ No newline at end of file"],
    );
  const lines = [...marked("-", removed), ...marked("+", added)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

/** Lines added at the end count as a change to the last one, as a comment needs a line that exists. */
function firstChangedLine(before: string, after: string): number {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  return old.findIndex((line, index) => line !== fresh[index]) + 1 || old.length;
}

function linesOf(text: string): string[] {
  return text ? text.split(/(?<=\n)/) : [];
}
