import { type ChangedFile, hunkAt } from "../../git/pull-diff.ts";
import type { Replacement } from "../../git/types.ts";
import type { LineComment } from "../../github/api/reviews.ts";
import { fenced } from "../../github/text/markdown.ts";

/** Well inside what a comment may hold. */
const MAX_CHARS = 20_000;

interface Revision {
  /** The file in the pull request's diff. */
  readonly file: ChangedFile;
  readonly before: string;
  readonly after: string;
  readonly replacements: readonly Replacement[];
}

/** One suggestion for each replacement that lies in a hunk, and that GitHub would apply byte for byte. */
export function suggestionsFor({ file, before, after, replacements }: Revision): LineComment[] {
  const [old, revised] = [linesOf(before), linesOf(after)];
  const comments: LineComment[] = [];

  function anchored([start, end]: readonly [number, number], lines: readonly string[]): LineComment | undefined {
    const hunk = hunkAt(file, start + 1);
    if (!hunk || hunk !== hunkAt(file, end) || start < (comments.at(-1)?.line ?? 0)) return undefined;
    const [replaced, text] = [old.slice(start, end).join(""), lines.join("")];
    // A suggestion cannot say how its lines end, and one blank line reads as a deletion.
    if (/[\r\0]/.test(replaced + text) || text === "\n" || text.length > MAX_CHARS) return undefined;
    if (text ? text.endsWith("\n") !== replaced.endsWith("\n") : !replaced.endsWith("\n")) return undefined;
    const body = text ? fenced(text, "suggestion") : "```suggestion\n```";
    return { path: file.path, line: end, ...(end > start + 1 && { startLine: start + 1 }), body };
  }

  for (const { before: range, after: source } of replacements) {
    const [start, end] = range;
    const lines = revised.slice(...source);
    // An insertion has no line of its own, so it takes a neighbour along.
    const comment =
      start < end
        ? anchored(range, lines)
        : (anchored([start - 1, end], [old[start - 1] ?? "", ...lines]) ??
          anchored([start, end + 1], [...lines, old[start] ?? ""]));
    if (comment) comments.push(comment);
  }
  return comments;
}

function linesOf(text: string): string[] {
  return text.split(/(?<=\n)/);
}
