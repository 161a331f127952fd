import type { Edit, Stage } from "../git/types.ts";
import { type AskState, isApproval, type Shown } from "../session/ask.ts";

type Diff = Extract<Shown, { form: "diff" }>;

/** The edits that no approval among `asks` covers. */
export async function unapproved(stage: Stage, edits: readonly Edit[], asks: readonly AskState[]): Promise<Edit[]> {
  const approved = new Map<string, { blobs: Set<string | undefined>; diffs: Set<string>[] }>();
  for (const { ask, answer } of asks) {
    if (!isApproval(answer) || ask.shown.form !== "diff") continue;
    const lines = signedLines(ask.shown);
    for (const { path, blob } of ask.shown.files) {
      const known = approved.get(path) ?? { blobs: new Set(), diffs: [] };
      known.blobs.add(blob);
      known.diffs.push(lines);
      approved.set(path, known);
    }
  }

  const left: Edit[] = [];
  for (const edit of edits) {
    const known = approved.get(edit.path);
    const arrived = known?.blobs.has(edit.after?.id) && changesOnlyContent(edit);
    if (!known || !arrived || !(await wasAllShown(stage, edit, known.diffs))) left.push(edit);
  }
  return left;
}

/** A blob says nothing of a file's mode, or of its being a link. */
function changesOnlyContent({ before, after }: Edit): boolean {
  if (!after) return true;
  return (after.kind === "file" || after.kind === "executable") && after.kind === (before?.kind ?? "file");
}

/** A command may have changed the file before the approved edit did, and its lines are then in the blob unseen. */
async function wasAllShown(stage: Stage, { before, after }: Edit, diffs: readonly Set<string>[]): Promise<boolean> {
  if (!after) return true;
  const [now, then] = await stage.read(before ? [after, before] : [after]);
  const gained = new Map<string, number>();
  for (const line of linesOf(now)) gained.set(line, (gained.get(line) ?? 0) + 1);
  for (const line of linesOf(then)) gained.set(line, (gained.get(line) ?? 0) - 1);
  return [...gained].every(
    ([line, count]) => !line || count === 0 || diffs.some((diff) => diff.has((count > 0 ? "+" : "-") + line)),
  );
}

function signedLines({ text }: Diff): Set<string> {
  return new Set(text.split("\n").map((line) => line.charAt(0) + line.slice(1).trim()));
}

function linesOf(content: Buffer | undefined): string[] {
  return (content?.toString() ?? "").split("\n").map((line) => line.trim());
}
