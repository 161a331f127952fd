import { type Replacement, type Span, toLf } from "../changes/codec.ts";
import { type Block, similarBlocks } from "./blocks.ts";
import { indentOf, lineStarts, occurrences, squeeze, unescaped } from "./lines.ts";
import { refit } from "./refit.ts";

/** All three have LF line endings. */
export interface Query {
  readonly text: string;
  readonly search: string;
  readonly replacement: string;
}

interface Found {
  /** Every place that the search fits, in order. They may overlap. */
  readonly spans: readonly Span[];
  /** The replacement as it should be written at one of them. */
  textAt(span: Span): string;
}

export interface Matches extends Found {
  /** How the search was matched, in words for the model. Absent for an exact match. */
  readonly how?: string;
  /** Whether the text differs from the search in more than its spelling. */
  readonly lossy?: true;
}

type Strategy = Pick<Matches, "how" | "lossy"> & { find(query: Query): Found };

const LOSSLESS: readonly Strategy[] = [
  { find: exact },
  { how: "ignoring indentation and trailing whitespace", find: (query) => sameLines(query, (line) => line.trim()) },
  { how: "ignoring spacing", find: (query) => sameLines(query, squeeze) },
  { how: "ignoring spacing and line breaks", find: sameWords },
];

const STRATEGIES: readonly Strategy[] = [
  ...LOSSLESS,
  ...LOSSLESS.map(({ find }) => ({ how: "undoing backslash escapes", find: (query: Query) => find(undone(query)) })),
  { how: "ignoring backslash escapes", find: (query) => sameLines(query, (line) => squeeze(unescaped(line))) },
  { how: "its first and last lines", lossy: true, find: similarLines },
];

/** The first strategy to find anything decides: a looser one must not pick among places that a stricter one found. */
export function findMatches(query: Query, tolerant: boolean): Matches | undefined {
  for (const { find, ...manner } of tolerant && query.search.trim() ? STRATEGIES : STRATEGIES.slice(0, 1)) {
    const found = find(query);
    if (found.spans.length > 0) return { ...found, ...manner };
  }
  return undefined;
}

/** What to put at each place, leaving out any that overlaps an earlier one. */
export function replacementsFor({ spans, textAt }: Matches): Replacement[] {
  const replacements: Replacement[] = [];
  for (const span of spans) {
    if (span.start >= (replacements.at(-1)?.end ?? 0)) replacements.push({ ...span, text: textAt(span) });
  }
  return replacements;
}

/** Whether a match is so much larger than the search that it can hardly be what was meant. */
export function isOversized(matched: string, search: string): boolean {
  const lines = search.split("\n").length;
  if (matched.split("\n").length >= Math.max(lines + 3, 2 * lines)) return true;
  return lines > 1 && matched.length > Math.max(search.length + 500, 4 * search.length);
}

function exact({ text, search, replacement }: Query): Found {
  const spans = occurrences(text, search).map((start) => ({ start, end: start + search.length }));
  return { spans, textAt: () => replacement };
}

function sameLines(query: Query, key: (line: string) => string): Found {
  return wholeLines(query, false, (lines, quoted) =>
    occurrences(lines.map(key), quoted.map(key)).map((first) => ({ first, count: quoted.length })),
  );
}

function similarLines(query: Query): Found {
  return wholeLines(query, true, (lines, quoted) => similarBlocks(lines.map(squeeze), quoted.map(squeeze)));
}

function wholeLines(query: Query, lossy: boolean, find: (lines: string[], quoted: string[]) => Block[]): Found {
  const { text, search, replacement } = query;
  const ended = search.endsWith("\n");
  const split = (passage: string): string[] => (ended ? passage.replace(/\n$/, "") : passage).split("\n");
  const [lines, quoted, wanted] = [text.split("\n"), split(search), split(replacement)];
  const starts = lineStarts(lines);
  const keptBreak = ended && replacement === "" ? 0 : 1;
  return {
    spans: find(lines, quoted).map(({ first, count }) => ({
      start: starts[first] ?? 0,
      end: Math.min(text.length, (starts[first + count] ?? 0) - keptBreak),
    })),
    textAt: ({ start, end }) =>
      replacement && refit({ actual: text.slice(start, end).split("\n"), quoted, wanted }, text, lossy).join("\n"),
  };
}

/** Finds the search's words with any whitespace between and around them, but never part of a longer word. */
function sameWords({ text, search, replacement }: Query): Found {
  const [flat, needle] = [text.replace(/\s+/g, " "), squeeze(search)];
  const splitsWord = (at: number): boolean => at > 0 && /^[\p{L}\p{N}_]{2}$/u.test(flat.slice(at - 1, at + 1));
  const [startInText, endInText] = [unflattener(text), unflattener(text)];
  const spans = occurrences(flat, needle)
    .filter((start) => !splitsWord(start) && !splitsWord(start + needle.length))
    .map((start) => ({ start: startInText(start), end: endInText(start + needle.length) }));

  const core = (passage: string): string[] =>
    passage
      .trimEnd()
      .replace(/^\s*\n/, "")
      .split("\n");
  function textAt({ start, end }: Span): string {
    const indent = indentOf(text.slice(text.lastIndexOf("\n", start) + 1, start));
    const actual = (indent + text.slice(start, end)).split("\n");
    return refit({ actual, quoted: core(search), wanted: core(replacement) }, text, false)
      .join("\n")
      .trim();
  }
  return { spans, textAt };
}

/** Turns offsets in the text with each run of whitespace made one space, asked for in order, into offsets in `text`. */
function unflattener(text: string): (offset: number) => number {
  const runs = /\s{2,}/g;
  let run = runs.exec(text);
  let lost = 0;
  return (offset) => {
    for (; run && run.index < offset + lost; run = runs.exec(text)) lost += run[0].length - 1;
    return offset + lost;
  };
}

/** A model that escaped its search once too often did so to the replacement, but only the same escapes are undone. */
function undone({ text, search, replacement }: Query): Query {
  const escapes = /\\./gs;
  const surplus = new Set(search.match(escapes)).add("\\\\");
  if (replacement.includes("\n")) surplus.delete("\\n");
  const plain = toLf(unescaped(search));
  if (plain === search || !plain.trim()) return { text: "", search, replacement };
  const meant = replacement.replace(escapes, (pair) => (surplus.has(pair) ? unescaped(pair) : pair));
  return { text, search: plain, replacement: toLf(meant) };
}
