import type { Edit } from "../../git/types.ts";
import { type AskState, isApproval, type ShownFile } from "../../session/ask.ts";

/** The edits that no approval among `asks` covers. */
export function unapproved(edits: readonly Edit[], asks: readonly AskState[]): Edit[] {
  const approved = new Map<string, ShownFile[]>();
  for (const { ask, answer } of asks) {
    if (!isApproval(answer) || ask.shown.form !== "diff") continue;
    for (const file of ask.shown.files) approved.set(file.path, [...(approved.get(file.path) ?? []), file]);
  }
  return edits.filter((edit) => !changesOnlyContent(edit) || !wasAllShown(edit, approved.get(edit.path) ?? []));
}

/** A blob says nothing of a file's mode, or of its being a link. */
function changesOnlyContent({ before, after }: Edit): boolean {
  if (!after) return true;
  return (after.kind === "file" || after.kind === "executable") && after.kind === (before?.kind ?? "file");
}

/** A command may change a file before an approved edit or after it, so the diffs must lead all the way, without a gap. */
function wasAllShown({ before, after }: Edit, shown: readonly ShownFile[]): boolean {
  if (!after) return shown.some(({ blob }) => !blob);
  const reached = new Set([before?.id]);
  for (const { from, blob } of shown) if (reached.has(from)) reached.add(blob);
  return reached.has(after.id);
}
