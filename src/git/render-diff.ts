import type { ChangedFile, Hunk } from "./pull-diff.ts";

export interface Omission {
  readonly path: string;
  readonly reason: "binary" | "generated" | "too large" | "no room";
}

export interface RenderedDiff {
  /** It ends by naming what was left out, as far as there is room. */
  readonly text: string;
  readonly omitted: readonly Omission[];
}

const MAX_NOTE_BYTES = 4096;

/** A diff for a model, each line after its number in the new file. A file is shown whole or not at all. */
export function renderDiff(files: readonly ChangedFile[], maxBytes: number): RenderedDiff {
  const noteBytes = Math.min(maxBytes / 4, MAX_NOTE_BYTES);
  let room = maxBytes - noteBytes;
  const sections = new Map<ChangedFile, string>();
  // What was deleted is the first to give way.
  const byNeed = files.toSorted((a, b) => Number(a.status === "deleted") - Number(b.status === "deleted"));
  for (const file of byNeed.filter((file) => !whyUnread(file))) {
    const section = `${heading(file)}\n${file.hunks.map(numbered).join("")}\n`;
    const bytes = Buffer.byteLength(section);
    if (bytes > room) continue;
    room -= bytes;
    sections.set(file, section);
  }
  const omitted = files
    .filter((file) => !sections.has(file))
    .map((file): Omission => ({ path: file.path, reason: whyUnread(file) ?? "no room" }));
  return { text: files.map((file) => sections.get(file) ?? "").join("") + note(omitted, noteBytes), omitted };
}

/** Each line of a hunk with its number in the new file. A deleted line has that of the line which follows it. */
export function linesOf(hunk: Hunk): { readonly sign: string; readonly text: string; readonly number: number }[] {
  let next = hunk.newStart;
  return hunk.lines.map((line) => {
    const sign = line[0] ?? " ";
    return { sign, text: line.slice(1), number: sign === "+" || sign === " " ? next++ : next };
  });
}

function whyUnread({ binary, generated, tooLarge }: ChangedFile): Omission["reason"] | undefined {
  if (binary) return "binary";
  if (generated) return "generated";
  return tooLarge ? "too large" : undefined;
}

function heading({ path, oldPath, status, additions, deletions }: ChangedFile): string {
  const from = oldPath === undefined ? "" : ` from ${JSON.stringify(oldPath)}`;
  return `File ${JSON.stringify(path)} (${status}${from}, +${additions} -${deletions})`;
}

function numbered(hunk: Hunk): string {
  const width = String(hunk.newStart + hunk.newLines).length;
  const lines = linesOf(hunk).map(({ sign, text, number }) => {
    return `${String(sign === "+" || sign === " " ? number : "").padStart(width)} ${sign}${text}\n`;
  });
  return `@@\n${lines.join("")}`;
}

function note(omitted: readonly Omission[], maxBytes: number): string {
  if (omitted.length === 0) return "";
  const lines = omitted.map(({ path, reason }) => `${JSON.stringify(path)} (${reason})\n`);
  return linesWithin([`Files left out (${omitted.length}), among them:\n`, ...lines], maxBytes);
}

/** As many of the first lines as fit. */
export function linesWithin(lines: readonly string[], maxBytes: number): string {
  let bytes = 0;
  return lines
    .filter((line) => {
      bytes += Buffer.byteLength(line);
      return bytes <= maxBytes;
    })
    .join("");
}
