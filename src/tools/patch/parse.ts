import type { Named } from "../changes/change.ts";
import { toLf } from "../changes/codec.ts";
import { ToolError } from "../tool.ts";

const MAX_FILES = 500;
const MAX_HUNKS = 500;
const BEGIN = "*** Begin Patch";
const END = "*** End Patch";
const END_OF_FILE = "*** End of File";
const MOVE = /^\s*\*\*\* Move to:(.*)$/s;
const LINE_NUMBERS = /^@@ -\d+(,\d+)? \+\d+(,\d+)? @@/;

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

interface Section {
  readonly header: Row;
  readonly body: Row[];
}

/** Every line must have a meaning: one that was skipped would be a change silently lost. */
export function parsePatch(patchText: string): Operation[] {
  const sections = sectionsOf(patchText);
  if (sections.length === 0) throw new ToolError("The patch is empty. Add, update or delete at least one file.");
  if (sections.length > MAX_FILES) throw new ToolError(`The patch has more than ${MAX_FILES} files. Split it.`);
  return sections.map(({ header, body }) => parseOperation(header, body));
}

/** The patch with its relative paths put under a folder. One that is malformed stays as it is, to be refused later. */
export function inFolder(patchText: string, folder: string): string {
  if (!folder) return patchText;
  const lines = toLf(patchText).split("\n");
  try {
    for (const { header, body } of sectionsOf(patchText)) {
      for (const { line } of [header, moveOf(body) ?? []].flat()) {
        lines[line - 1] = lines[line - 1]?.replace(/^([^:]*:)\s*(?=[^\s/])/, (_, verb) => `${verb} ${folder}/`) ?? "";
      }
    }
  } catch {
    return patchText;
  }
  return lines.join("\n");
}

function sectionsOf(patchText: string): Section[] {
  const sections: Section[] = [];
  for (const row of unwrap(patchText)) {
    const section = sections.at(-1);
    if (isHeader(row, section)) sections.push({ header: row, body: [] });
    else if (section) section.body.push(row);
    else if (hasText(row)) fail(row, 'Expected "*** Add File:", "*** Update File:" or "*** Delete File:".');
  }
  return sections;
}

/** Inside an update, an indented header is a line of context, unless the update's own is indented alike. */
function isHeader({ text }: Row, within: Section | undefined): boolean {
  if (!FILE_HEADER.test(text.trimStart())) return false;
  const update = within?.header.text.includes("*** Update File:") ? within.header.text : undefined;
  return update === undefined || ["", indentOf(update)].includes(indentOf(text));
}

function moveOf(body: readonly Row[]): Row | undefined {
  const first = body.find(hasText);
  return first && MOVE.test(first.text) ? first : undefined;
}

function indentOf(text: string): string {
  return text.slice(0, text.length - text.trimStart().length);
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
  const closing = rows[0]?.text.startsWith("```") ? "```" : word;
  if (closing && rows.at(-1)?.text.trim() === closing) rows = trimmed(rows.slice(1, -1));

  const [first, last] = [rows[0], rows.at(-1)];
  if (!first || !last) return [];
  if (first.text.trim() !== BEGIN) fail(first, 'A patch starts with "*** Begin Patch".');
  if (last.text.trim() !== END) fail(last, 'A patch ends with "*** End Patch".');

  const indent = indentOf(first.text);
  if (rows.every((row) => row.text.startsWith(indent) || !hasText(row))) {
    rows = rows.map(({ line, text }) => ({ line, text: text.slice(indent.length) }));
  }
  // Patches that follow one another are one patch.
  const worded = rows.filter(hasText);
  const seams = new Set(
    worded.flatMap((row, index) =>
      row.text === END && worded[index + 1]?.text === BEGIN ? [row, worded[index + 1]] : [],
    ),
  );
  return rows.slice(1, -1).filter((row) => !seams.has(row));
}

function parseOperation(header: Row, body: Row[]): Operation {
  const [, verb, path = ""] = FILE_HEADER.exec(header.text.trimStart()) ?? [];
  const file = named(header, path);
  const first = body.find(hasText);
  if (verb === "Delete") return first ? fail(first, "A deletion takes no lines.") : { kind: "delete", file };
  if (verb === "Add") {
    // An empty line is a blank one that has lost its sign.
    const lines = body
      .slice(0, body.findLastIndex(hasText) + 1)
      .map((row) =>
        /^\+|^$/.test(row.text) ? `${row.text.slice(1)}\n` : fail(row, 'Each line of a new file starts with "+".'),
      );
    return { kind: "add", file, text: lines.join("") };
  }

  const move = moveOf(body);
  const moveTo = move && named(move, MOVE.exec(move.text)?.[1] ?? "");
  const end = body.findLastIndex(({ text }) => text !== "") + 1;
  const hunks = parseHunks(body.slice(move ? body.indexOf(move) + 1 : 0, end));
  if (!moveTo && !hunks.some(({ lines }) => lines.some(({ sign }) => sign !== " "))) {
    fail(header, 'An update needs a line that starts with "+" or "-", or "*** Move to:".');
  }
  // Each @@ line that names a place is a search through the file, as each hunk is.
  const searches = hunks.reduce((sum, { anchors }) => sum + Math.max(1, anchors.length), 0);
  if (searches > MAX_HUNKS) fail(header, `A file takes at most ${MAX_HUNKS} hunks. Split the patch.`);
  return { kind: "update", file, moveTo, hunks };
}

function parseHunks(body: Row[]): Hunk[] {
  const hunks: Hunk[] = [];
  // Models miscount lines, so the numbers of a unified diff are never used.
  const numbered: Hunk[] = [];
  for (const row of body) {
    const { line, text } = row;
    const opens = text.startsWith("@@");
    let hunk = hunks.at(-1);
    if (!hasText(row) && (!hunk || hunk.atEnd)) continue;
    if (!hunk || (opens && hunk.lines.length > 0)) {
      hunk = { line, anchors: [], lines: [], atEnd: false };
      hunks.push(hunk);
    }
    if (hunk.atEnd) fail(row, `After "${END_OF_FILE}", the hunk is over.`);
    if (LINE_NUMBERS.test(text)) numbered.push(hunk);
    else if (opens)
      hunk.anchors.push(
        ...[
          text
            .slice(2)
            .trim()
            .replace(/(^| )@@$/, ""),
        ].filter(Boolean),
      );
    else if (text.trimEnd() === END_OF_FILE) hunk.atEnd = true;
    // An empty line is blank context that has lost its space.
    else if (/^[ +-]|^$/.test(text)) hunk.lines.push({ sign: text.charAt(0) || " ", text: text.slice(1) });
    else fail(row, 'Each line of a hunk starts with a space, "+" or "-".');
  }
  const adrift = numbered.find(({ lines }) => lines.every(({ sign, text }) => sign === "+" || !text.trim()));
  if (adrift) fail(adrift, "Line numbers do not place a hunk. Add lines of context.");
  const empty = hunks.find(({ lines }) => lines.length === 0);
  return empty ? fail(empty, "This hunk has no lines.") : hunks;
}

function named(row: Row, path: string): Named {
  return { filePath: path.trim() || fail(row, "The path is missing.") };
}

function hasText({ text }: Row): boolean {
  return text.trim() !== "";
}

function fail({ line }: { line: number }, problem: string): never {
  throw new ToolError(`Line ${line} of the patch: ${problem} Nothing was changed.`);
}
