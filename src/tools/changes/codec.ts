import { diffArrays } from "diff";

const MAX_LINES_COMPARED = 1000;
const BOM = "\uFEFF";

/** Part of a text whose line endings are all LF. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Replacement extends Span {
  readonly text: string;
}

export function bomOf(text: string): string {
  return text.startsWith(BOM) ? BOM : "";
}

export function toLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/**
 * New content for a whole file, with its BOM. Lines that stay end as they did, and the others as most lines do.
 * A CRLF in `content` is taken as meant.
 */
export function overwrite(old: string, content: string): string {
  const bom = bomOf(content) ? "" : bomOf(old);
  const crlfs = old.split("\r\n").length - 1;
  const lfs = old.split("\n").length - 1 - crlfs;
  if (crlfs === 0 || content.includes("\r\n")) return bom + content;
  const usual = (text: string): string => (crlfs > lfs ? text.replaceAll("\n", "\r\n") : text);
  if (lfs === 0) return bom + usual(content);

  const linesOf = (text: string): string[] => text.slice(bomOf(text).length).split(/(?<=\n)/);
  const before = linesOf(old);
  const parts = diffArrays(before.map(toLf), linesOf(content), { maxEditLength: MAX_LINES_COMPARED });
  if (!parts) return bom + usual(content);
  let at = 0;
  const pieces = parts.map(({ added, removed, value }) => {
    if (added) return usual(value.join(""));
    at += value.length;
    return removed ? "" : before.slice(at - value.length, at).join("");
  });
  return (bom || bomOf(content)) + pieces.join("");
}

/**
 * Replaces spans of `toLf(text)`. Spans are in order and do not overlap.
 * What a span and the replacement share at either end is left alone; new lines end like the line they start on.
 */
export function splice(text: string, replacements: readonly Replacement[]): string {
  const plain = toLf(text);
  const inText = offsetsIn(text);
  const lastBreak = text.lastIndexOf("\n");
  let result = "";
  let copied = 0;
  let lineBreak = -1;
  for (const { text: replacement, ...span } of replacements) {
    const { head, tail } = sharedEnds(plain.slice(span.start, span.end), replacement);
    const start = inText(span.start + head);
    if (lineBreak < start) lineBreak = start > lastBreak ? lastBreak : text.indexOf("\n", start);
    const added = replacement.slice(head, replacement.length - tail);
    result += text.slice(copied, start) + (text[lineBreak - 1] === "\r" ? added.replaceAll("\n", "\r\n") : added);
    copied = inText(span.end - tail);
  }
  return result + text.slice(copied);
}

/** Turns offsets in `toLf(text)`, asked for in order, into offsets in `text`. */
function offsetsIn(text: string): (offset: number) => number {
  let returns = 0;
  let next = text.indexOf("\r\n");
  return (offset) => {
    for (; next !== -1 && next < offset + returns; returns++) next = text.indexOf("\r\n", next + 2);
    return offset + returns;
  };
}

function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}
