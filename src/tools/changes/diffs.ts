import { createHash } from "node:crypto";
import { createTwoFilesPatch, FILE_HEADERS_ONLY, formatPatch, type StructuredPatchHunk, structuredPatch } from "diff";
import type { Shown, ShownFile } from "../../session/ask.ts";
import { beginning } from "../limits.ts";
import { offloadForTool } from "../offload.ts";
import type { Change, Original } from "./change.ts";

const DIFF_ROOM = { maxLines: 400, maxBytes: 16_384 };
const DIFF_MS = 200;
/** The time limit covers the comparison, but not splitting and printing. */
const DIFF_MAX_LENGTH = 1_000_000;
/** An answer is bound to the diff that it saw, so a preview's effort is limited by a count and not by the clock. */
const MAX_LINES_COMPARED = 1000;

/** A change as plain data, which a thread can be given. */
interface Sides extends Pick<Original, "kind" | "path"> {
  /** Empty unless the file was text. */
  readonly before: string;
  /** Absent for a deletion. */
  readonly after: string | undefined;
}

function sidesOf({ original, after }: Change): Sides {
  const { kind, path } = original;
  return { kind, path, before: original.kind === "text" ? original.text : "", after: after?.text };
}

function lengthOf(all: readonly Sides[]): number {
  return all.reduce((sum, { before, after = "" }) => sum + before.length + after.length, 0);
}

/** The diff for the journal, which may be cut. */
export function briefDiffs(changes: readonly Change[]): Promise<string> {
  const all = changes.map(sidesOf);
  return offloadForTool({ printBriefDiffs }, lengthOf(all.filter(isComparable)), all);
}

export function printBriefDiffs(all: readonly Sides[]): string {
  let diffs = "";
  for (const sides of all) diffs += diffs.length < DIFF_ROOM.maxBytes ? briefDiff(sides) : summaryOf(sides);
  return diffs;
}

function isComparable({ kind, before, after = "" }: Sides): boolean {
  return kind !== "opaque" && Math.max(before.length, after.length) <= DIFF_MAX_LENGTH;
}

export function briefDiff(sides: Sides): string {
  if (!isComparable(sides)) return summaryOf(sides);
  const [from, to] = namesOf(sides);
  const options = { context: 3, timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(from, to, sides.before, sides.after ?? "", undefined, undefined, options);
  if (diff === undefined) return summaryOf(sides);
  const shown = beginning(diff, DIFF_ROOM);
  return shown === diff ? diff : `${shown}\n[The rest of the diff is left out.]\n`;
}

/** The diff for an ask, which leaves nothing out. */
export async function wholeDiff(changes: readonly Change[]): Promise<Shown> {
  const all = changes.map(sidesOf);
  const printed = await offloadForTool({ printWholeDiffs }, lengthOf(all), all);
  const files = changes.map(({ original, after }, index): ShownFile => {
    const from = original.kind === "text" ? blobOf(original.encoding.encode(original.text)) : undefined;
    const blob = after && blobOf(after.encoding.encode(after.text));
    return { path: original.path, from, blob, line: printed[index]?.line };
  });
  return { form: "diff", text: printed.map(({ text }) => text).join(""), files };
}

export function printWholeDiffs(all: readonly Sides[]): { text: string; line: number | undefined }[] {
  return all.map((sides) => {
    const { kind, before, after = "" } = sides;
    const [oldFileName, newFileName] = namesOf(sides);
    const options = { context: 3, maxEditLength: MAX_LINES_COMPARED };
    const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks ?? [replacement(before, after)];
    const diff = formatPatch(
      { oldFileName, newFileName, oldHeader: undefined, newHeader: undefined, hunks },
      FILE_HEADERS_ONLY,
    );
    const fate = sides.after === undefined ? "removes" : "replaces";
    const note = kind === "opaque" ? `The old file is binary or too large to show. This ${fate} all of it.\n` : "";
    return { text: note + diff, line: before ? firstChangedLine(before, after) : undefined };
  });
}

function blobOf(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

function summaryOf(sides: Sides): string {
  return `Files ${namesOf(sides).join(" and ")} differ\n`;
}

function namesOf({ kind, path, after }: Sides): [from: string, to: string] {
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
