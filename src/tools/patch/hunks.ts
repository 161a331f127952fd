import { bomOf, type Replacement, splice, toLf } from "../changes/codec.ts";
import { indenter, type Pair } from "../matching/indentation.ts";
import { lineStarts, occurrences } from "../matching/lines.ts";
import { nearestMiss } from "../matching/nearest.ts";
import { ToolError } from "../tool.ts";
import type { Hunk } from "./parse.ts";

/** From strict to tolerant. */
const PASSES: readonly ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  fold,
];

interface Source {
  readonly path: string;
  /** Whether an error may quote it. */
  readonly readable: boolean;
  readonly text: string;
}

interface Lines extends Source {
  readonly lines: readonly string[];
  /** The lines as a pass sees them. */
  keys(pass: (line: string) => string): readonly string[];
}

/** The text with every hunk applied, and a final line break. Context lines stay as the file has them. */
export function applyHunks(source: Source, hunks: readonly Hunk[]): string {
  if (hunks.length === 0) return source.text;
  const bom = bomOf(source.text);
  const body = withFinalBreak(source.text.slice(bom.length));
  const plain = toLf(body);
  const lines = plain.split("\n").slice(0, -1);
  const file = { ...source, lines, keys: keysOf(lines) };
  const starts = lineStarts(lines);

  const replacements: Replacement[] = [];
  let cursor = 0;
  for (const written of hunks) {
    const hunk = withoutSpacing(file, written, cursor);
    const quoted = hunk.lines.filter(({ sign }) => sign !== "+").map(({ text }) => text);
    const added = hunk.lines.filter(({ sign }) => sign === "+").map(({ text }) => text);
    const first = locate(file, hunk, quoted, cursor);
    const pairs = quoted.map((line, index): Pair => [line, lines[first + index] ?? ""]);
    const indent = indenter(pairs, added, plain);
    let at = first;
    // The next hunk may share this one's closing context.
    cursor = first + quoted.length;
    for (const { sign, text } of hunk.lines) {
      const start = starts[at] ?? 0;
      if (sign !== "+") at++;
      if (sign === " ") continue;
      const joined = replacements.at(-1)?.end === start ? replacements.pop() : undefined;
      const line = sign === "+" ? `${indent(text)}\n` : "";
      replacements.push({ start: joined?.start ?? start, end: starts[at] ?? 0, text: (joined?.text ?? "") + line });
      cursor = at;
    }
  }
  return bom + splice(body, replacements);
}

/** Blank lines at a hunk's end are context where the file has them, and otherwise only set it apart from the next. */
function withoutSpacing(file: Lines, hunk: Hunk, cursor: number): Hunk {
  const lines = hunk.lines.slice(0, hunk.lines.findLastIndex(({ sign, text }) => sign !== " " || text !== "") + 1);
  // With nothing else to match, they are all that places the hunk.
  if (lines.length === hunk.lines.length || lines.every(({ sign }) => sign === "+")) return hunk;
  const quoted = hunk.lines.flatMap(({ sign, text }) => (sign === "+" ? [] : fold(text)));
  return occurrences(file.keys(fold), quoted, cursor).length > 0 ? hunk : { ...hunk, lines };
}

/** The index of the line at which a hunk applies. */
function locate(file: Lines, hunk: Hunk, quoted: readonly string[], cursor: number): number {
  const refuse = (problem: string, missed: readonly string[] = []): never => {
    const nearest = file.readable ? nearestMiss(file.lines, missed) : "";
    throw new ToolError(`The hunk at line ${hunk.line} of the patch ${problem} Nothing was changed.${nearest}`);
  };
  const ambiguous = (places: readonly number[]): never => {
    const [one, another] = places.map((index) => index + 1);
    return refuse(`fits ${file.path} at line ${one} and at line ${another}. Add context, or a unique @@ line.`);
  };

  let anchored: number[] = [];
  // After an anchor that occurs once, the nearest place is the one meant.
  let pinned = false;
  for (const anchor of hunk.anchors) {
    anchored = findAnchor(file, anchor, (anchored[0] ?? cursor - 1) + 1);
    if (anchored.length === 0) refuse(`has an @@ line that is not in ${file.path}, or is out of order.`, [anchor]);
    pinned ||= anchored.length === 1;
  }
  const [anchor] = anchored;
  if (quoted.length === 0) {
    if (anchor === undefined || hunk.atEnd) return file.lines.length;
    return pinned ? anchor + 1 : ambiguous(anchored);
  }

  const from = Math.max(anchor ?? cursor, hunk.atEnd ? file.lines.length - quoted.length : 0);
  const find = (pass: (line: string) => string): number[] => occurrences(file.keys(pass), quoted.map(pass), from);
  for (const pass of PASSES) {
    const places = find(pass);
    const [first] = places;
    if (first === undefined) continue;
    if (!pinned) return places.length === 1 ? first : ambiguous(places);
    const [nearest = first] = find(fold);
    return nearest === first ? first : ambiguous([nearest, first]);
  }
  const where = hunk.atEnd ? `the end of ${file.path}` : `${file.path}${from > 0 ? ` after line ${from}` : ""}`;
  return refuse(`does not match ${where}. Copy its context and "-" lines exactly, in the file's order.`, quoted);
}

/** An anchor is a whole line or, failing that, the first words of one. */
function findAnchor(file: Lines, anchor: string, from: number): number[] {
  const [keys, key] = [file.keys(fold), fold(anchor)];
  const whole = occurrences(keys, [key], from);
  if (whole.length > 0) return whole;
  return keys.flatMap((line, at) =>
    at >= from && line.startsWith(key) && /\W/.test(line.charAt(key.length)) ? at : [],
  );
}

function keysOf(lines: readonly string[]): Lines["keys"] {
  const known = new Map<unknown, string[]>();
  return (pass) => {
    const keys = known.get(pass) ?? lines.map(pass);
    known.set(pass, keys);
    return keys;
  };
}

function withFinalBreak(text: string): string {
  if (text === "" || text.endsWith("\n")) return text;
  return text + (text[text.lastIndexOf("\n") - 1] === "\r" ? "\r\n" : "\n");
}

function fold(line: string): string {
  return line
    .trim()
    .replace(/[\u2018-\u201B]/g, "'")
    .replace(/[\u201C-\u201F]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00A0\u2007\u202F]/g, " ")
    .replaceAll("\u2026", "...");
}
