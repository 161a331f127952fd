import type { Named } from "../changes/change.ts";
import { toLf } from "../changes/codec.ts";
import { ToolError } from "../tool.ts";

const MAX_FILES = 500;
const MAX_HUNKS = 500;
const END_OF_FILE = "*** End of File";

export const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/s;

export interface Hunk {
  /** Where it starts in the patch, from 1. */
  readonly line: number;
  /** Lines to find first, each after the one before. */
  readonly anchors: string[];
  readonly lines: { readonly sign: string; readonly text: string }[];
  atEnd: boolean;
}

export type Operation = { readonly file: Named } & (
  | { readonly kind: "add"; readonly text: string }
  | { readonly kind: "delete" }
  | { readonly kind: "update"; readonly moveTo?: Named; readonly hunks: readonly Hunk[] }
);

interface Row {
  readonly line: number;
  readonly text: string;
}

/** Every line must have a meaning: one that was skipped would be a change silently lost. */
export function parsePatch(patchText: string): Operation[] {
  const sections: { header: Row; body: Row[] }[] = [];
  for (const row of unwrap(patchText)) {
    const section = sections.at(-1);
    if (FILE_HEADER.test(row.text)) sections.push({ header: row, body: [] });
    else if (section) section.body.push(row);
    else if (row.text.trim()) fail(row, 'Expected "*** Add File:", "*** Update File:" or "*** Delete File:".');
  }
  if (sections.length === 0) throw new ToolError("The patch is empty. Add, update or delete at least one file.");
  if (sections.length > MAX_FILES) throw new ToolError(`The patch has more than ${MAX_FILES} files. Split it.`);
  return sections.map(({ header, body }) => parseOperation(header, body.slice(0, body.findLastIndex(hasText) + 1)));
}

/** The rows between the opening and the closing line. */
function unwrap(patchText: string): Row[] {
  const all = toLf(patchText)
    .split("\n")
    .map((text, index) => ({ line: index + 1, text }));
  const trimmed = (rows: Row[]): Row[] =>
    rows.slice(
      rows.findIndex(({ text }) => text.trim()),
      rows.findLastIndex(({ text }) => text.trim()) + 1,
    );
  let rows = trimmed(all);
  const [, , word] = /^(?:\w+ *)?<<-? *(['"]?)(\w+)\1$/.exec(rows[0]?.text.trim() ?? "") ?? [];
  if (word && rows.at(-1)?.text.trim() === word) rows = trimmed(rows.slice(1, -1));

  const [first, last] = [rows[0], rows.at(-1)];
  if (!first || !last) return [];
  if (first.text.trim() !== "*** Begin Patch") fail(first, 'A patch starts with "*** Begin Patch".');
  if (last.text.trim() !== "*** End Patch") fail(last, 'A patch ends with "*** End Patch".');
  return rows.slice(1, -1);
}

function parseOperation(header: Row, body: Row[]): Operation {
  const [, verb, path = ""] = FILE_HEADER.exec(header.text) ?? [];
  const file = named(header, path);
  const [first] = body;
  if (verb === "Delete") return first ? fail(first, "A deletion takes no lines.") : { kind: "delete", file };
  if (verb === "Add") {
    const lines = body.map((row) =>
      row.text.startsWith("+") ? `${row.text.slice(1)}\n` : fail(row, 'Each line of a new file starts with "+".'),
    );
    return { kind: "add", file, text: lines.join("") };
  }

  const [, destination] = /^\*\*\* Move to:(.*)$/s.exec(first?.text ?? "") ?? [];
  const moveTo = first && destination !== undefined ? named(first, destination) : undefined;
  const hunks = parseHunks(body.slice(moveTo ? 1 : 0));
  if (!moveTo && !hunks.some(({ lines }) => lines.some(({ sign }) => sign !== " "))) {
    fail(header, 'An update needs a line that starts with "+" or "-", or "*** Move to:".');
  }
  if (hunks.length > MAX_HUNKS) fail(header, `A file takes at most ${MAX_HUNKS} hunks. Split the patch.`);
  return { kind: "update", file, moveTo, hunks };
}

function parseHunks(body: Row[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const row of body) {
    const { line, text } = row;
    const opens = text.startsWith("@@");
    let hunk = hunks.at(-1);
    if (!text && (!hunk || hunk.atEnd)) continue;
    if (!hunk || (opens && hunk.lines.length > 0)) {
      hunk = { line, anchors: [], lines: [], atEnd: false };
      hunks.push(hunk);
    }
    if (hunk.atEnd) fail(row, `After "${END_OF_FILE}", the hunk is over.`);
    if (opens) hunk.anchors.push(...[text.slice(2).trim()].filter(Boolean));
    else if (text.trimEnd() === END_OF_FILE) hunk.atEnd = true;
    // An empty line is blank context that has lost its space.
    else if (/^[ +-]|^$/.test(text)) hunk.lines.push({ sign: text.charAt(0) || " ", text: text.slice(1) });
    else fail(row, 'Each line of a hunk starts with a space, "+" or "-".');
  }
  const empty = hunks.find(({ lines }) => lines.length === 0);
  return empty ? fail(empty, "This hunk has no lines.") : hunks;
}

function named(row: Row, path: string): Named {
  return { filePath: path.trim() || fail(row, "The path is missing.") };
}

function hasText({ text }: Row): boolean {
  return text !== "";
}

function fail({ line }: { line: number }, problem: string): never {
  throw new ToolError(`Line ${line} of the patch: ${problem} Nothing was changed.`);
}
