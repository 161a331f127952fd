// A text that we rewrite and people edit too, such as a pull request's description.
import { hash } from "node:crypto";

/** Characters of a line's fingerprint. */
const WIDTH = 4;
const DIFF_TIMEOUT_MS = 500;

export interface Parts {
  /** What people wrote above our text. */
  readonly above: string;
  /** Those of our lines that are still as we wrote them. */
  readonly ours: string;
  /** What people wrote among our lines, or made of them. */
  readonly among: string;
}

/** Enough to recognise each line later, with no copy of it. Blank lines have none. */
export function fingerprint(text: string): string {
  return linesOf(text).map(fingerprintOf).join("");
}

/** Tells the lines that `written` is the fingerprint of from those that people have added or changed since. */
export async function separate(text: string, written: string): Promise<Parts> {
  const { diffArrays } = await import("diff");
  const lines = linesOf(text);
  const known = written.match(new RegExp(`.{${WIDTH}}`, "g")) ?? ([] as string[]);
  const isKnown = new Set(known);
  const candidates = lines
    .map((line, index) => ({ index, print: fingerprintOf(line) }))
    .filter(({ print }) => isKnown.has(print));
  const prints = candidates.map(({ print }) => print);

  const own = new Set<number>();
  let next = 0;
  for (const { added, removed, count } of diffArrays(known, prints, { timeout: DIFF_TIMEOUT_MS }) ?? []) {
    if (!added && !removed) for (const { index } of candidates.slice(next, next + count)) own.add(index);
    if (!removed) next += count;
  }

  const [first = lines.length] = own;
  const among: string[] = [];
  let afterOurs = false;
  for (const [index, line] of lines.entries()) {
    if (index < first) continue;
    if (own.has(index)) afterOurs = true;
    else if (line.trim() || !afterOurs) {
      if (afterOurs && among.at(-1)?.trim()) among.push("");
      among.push(line);
      afterOurs = false;
    }
  }
  return {
    above: lines.slice(0, first).join("\n").trimEnd(),
    ours: lines.filter((_, index) => own.has(index)).join("\n"),
    among: among.join("\n").trimEnd(),
  };
}

/** GitHub's editor saves every line with CRLF. */
function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

function fingerprintOf(line: string): string {
  return line.trim() && hash("sha256", line.trim(), "base64url").slice(0, WIDTH);
}
