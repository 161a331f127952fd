// Which part of a pull request a review is about.
import type { ChangedFile, Hunk } from "../../git/pull-diff.ts";
import { linesOf } from "../../git/render-diff.ts";
import { pathMatcher } from "../setup/paths.ts";

/** The files that match a glob, if any is given, and no glob that starts with `!`. */
export async function withinPaths(files: readonly ChangedFile[], globs: readonly string[]): Promise<ChangedFile[]> {
  if (globs.length === 0) return [...files];
  const matches = await pathMatcher(globs);
  return files.filter(({ path }) => matches(path));
}

/**
 * The hunks of a pull request that its earlier diff did not have. Comparing what the two diffs add and delete, rather
 * than the two commits, leaves out whatever came with a rebase or a merge of the base.
 */
export function newSince(earlier: readonly ChangedFile[], files: readonly ChangedFile[]): ChangedFile[] {
  const before = new Map(earlier.map((file) => [file.path, file]));
  return files.flatMap((file) => {
    const old = before.get(file.path);
    if (!old) return [file];
    if (file.hunks.length === 0)
      return old.additions === file.additions && old.deletions === file.deletions ? [] : [file];
    const seen = new Set(old.hunks.map(essence));
    const hunks = file.hunks.filter((hunk) => !seen.has(essence(hunk)));
    return hunks.length > 0 ? [{ ...file, hunks }] : [];
  });
}

/** A hunk's changes, with the line before each run of them, so that the same edit in another place is another edit. */
function essence(hunk: Hunk): string {
  const lines = linesOf(hunk);
  const kept = lines.filter(({ sign }, index) => sign !== " " || (lines[index + 1]?.sign ?? " ") !== " ");
  return kept.map(({ sign, text }) => sign + text).join("\n");
}
