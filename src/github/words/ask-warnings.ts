import type { Ask } from "../../session/ask.ts";
import { codePoint, reveal } from "../../session/reveal.ts";
import { code } from "../text/markdown.ts";

/** In columns. Files and JSON are indented and aligned as a matter of course, and commands are not. */
const WIDE_GAP = { command: 24, other: 60 };
const TAB_WIDTH = 4;
const TALL_GAP = 5;
const LISTED_CHARACTERS = 8;

/** The ways in which what an ask shows could be misread, as sentences of Markdown. */
export function warningsFor({ shown, items }: Ask): string[] {
  if (shown.form === "prose") return [];
  const isCommand = shown.form === "command" || shown.form === "hosts";
  const names = [...items.map(({ subject }) => subject), (shown.form === "command" && shown.workdir) || ""].join("\n");
  const all = `${shown.text}\n${names}`;
  const lines = shown.text.split("\n").map((line) => (shown.form === "diff" ? line.slice(1) : line));
  const foreign = foreignCharacters(isCommand ? all : names);

  return [
    reveal(all) !== all && "Characters that would be invisible are written as their code points, between `⟨` and `⟩`.",
    lines.some((line) => hasWideGap(line, isCommand ? WIDE_GAP.command : WIDE_GAP.other)) &&
      "A long run of spaces pushes text out of sight. Scroll sideways to the end of each line.",
    hasTallGap(lines) && "More text follows a run of blank lines. Read to the end of the block.",
    foreign !== "" && `Characters outside ASCII can pass for others: ${foreign}.`,
    shown.form === "hosts" &&
      /(?:^|\.)xn--/im.test(names) &&
      "A host with `xn--` in it is an international name, which can imitate another.",
  ].filter((warning) => warning !== false);
}

function hasWideGap(line: string, width: number): boolean {
  return line.trimEnd().replaceAll("\t", " ".repeat(TAB_WIDTH)).includes(" ".repeat(width));
}

function hasTallGap(lines: readonly string[]): boolean {
  let blank = 0;
  for (const line of lines) {
    if (line.trim() === "") blank++;
    else if (blank >= TALL_GAP) return true;
    else blank = 0;
  }
  return false;
}

function foreignCharacters(text: string): string {
  const found = [...new Set(text.match(/\P{ASCII}/gu))].filter((character) => reveal(character) === character);
  const listed = found.slice(0, LISTED_CHARACTERS).map((character) => `${code(character)} (${codePoint(character)})`);
  return listed.join(", ") + (found.length > listed.length ? ` and ${found.length - listed.length} more` : "");
}
