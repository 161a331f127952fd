import { distance } from "fastest-levenshtein";

/** Edit distance is quadratic, so longer lines are judged by their beginning. */
const MAX_COMPARED = 300;

export const SIMILAR = 0.65;

/** Where `needle` starts in `items`, overlaps included. This is Knuth-Morris-Pratt, as `indexOf` can be quadratic. */
export function occurrences(items: ArrayLike<string>, needle: ArrayLike<string>, from = 0): number[] {
  const fallback = new Int32Array(needle.length);
  const advance = (length: number, item: string | undefined): number => {
    let matched = length;
    while (matched > 0 && needle[matched] !== item) matched = fallback[matched - 1] ?? 0;
    return needle[matched] === item ? matched + 1 : 0;
  };
  for (let index = 1; index < needle.length; index++)
    fallback[index] = advance(fallback[index - 1] ?? 0, needle[index]);

  const starts: number[] = [];
  for (let index = from, matched = 0; index < items.length; index++) {
    matched = advance(matched, items[index]);
    if (matched === needle.length) starts.push(index + 1 - matched);
  }
  return starts;
}

/** The offset at which each line starts, and then the offset after the last one's line break. */
export function lineStarts(lines: readonly string[]): number[] {
  let offset = 0;
  const starts = [offset];
  for (const line of lines) {
    offset += line.length + 1;
    starts.push(offset);
  }
  return starts;
}

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

export function squeeze(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

export function unescaped(text: string): string {
  const controls: Record<string, string> = { n: "\n", t: "\t", r: "\r" };
  return text.replace(/\\([ntr'"`\\$\n])/g, (_, character: string) => controls[character] ?? character);
}

/** From 0, for nothing in common, to 1. */
export function similarity(a: string, b: string): number {
  if (a === b) return 1;
  const [left, right] = [a.slice(0, MAX_COMPARED), b.slice(0, MAX_COMPARED)];
  return 1 - distance(left, right) / Math.max(left.length, right.length);
}
