// People, repositories and the model write most of a transcript. These functions keep their words from becoming
// links, images, HTML or sections that pass for ours.

import { abridge } from "../../session/shorten.ts";

/** GitHub stops rendering a large file, so one block may not take all the room. */
const BLOCK_CHARACTERS = 20_000;
const LINE_CHARACTERS = 200;
const LIST_ITEMS = 200;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
/** Control characters, and the marks that make text read in another order than it runs. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** GitHub draws these languages instead of showing them. */
const DRAWN = /mermaid|math|geojson|topojson|stl/i;

/** Text within a line. */
export function inline(text: string): string {
  return escapeLine(oneLine(text));
}

/** Code within a line. */
export function code(text: string): string {
  const content = oneLine(text);
  const ticks = "`".repeat(longestTicks(content) + 1);
  return ticks.length > 1 || !content ? `${ticks} ${content} ${ticks}` : `${ticks}${content}${ticks}`;
}

export function fenced(text: string, language: "text" | "json" | "diff" = "text"): string {
  return fence(clip(printable(text)).trimEnd(), language);
}

/** Text that wraps. Its paragraphs, lists and code keep their shape, and any other Markdown shows as it was typed. */
export function prose(text: string): string {
  const lines: string[] = [];
  let block: { ticks: string; language: string; lines: string[] } | undefined;
  for (const line of clip(printable(text)).trimEnd().split("\n")) {
    const [, ticks = "", label = ""] = /^(`{3,})([^`]*)$/.exec(line.trim()) ?? [];
    if (block && !label && ticks.length >= block.ticks.length) {
      lines.push(fence(block.lines.join("\n"), block.language));
      block = undefined;
    } else if (block) block.lines.push(line);
    else if (ticks) {
      const language = /^\s*([\w+#-]*)$/.exec(label)?.[1];
      // More than a language would be hidden by the fence.
      if (language === undefined) lines.push(proseLine(label.trim()));
      block = { ticks, language: !language || DRAWN.test(language) ? "" : language, lines: [] };
    } else lines.push(proseLine(line));
  }
  if (block) lines.push(fence(block.lines.join("\n"), block.language));
  return lines.join("\n").replace(/^\n+/, "").trimEnd();
}

/** Each item is one line of Markdown. */
export function list(items: readonly string[]): string {
  const more = items.length > LIST_ITEMS ? [`and ${items.length - LIST_ITEMS} more`] : [];
  return [...items.slice(0, LIST_ITEMS), ...more].map((item) => `- ${item}`).join("\n");
}

export function quoted(markdown: string): string {
  return `> ${markdown.replaceAll("\n", "\n> ")}`;
}

/** `summary` is HTML, and `body` Markdown. */
export function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

/** Text within an HTML element. */
export function html(text: string): string {
  return oneLine(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** `label` is Markdown. An address that is not a plain web address gives no link. */
export function link(label: string, url: string): string {
  return /^https?:\/\/[\w.:/#?=%~-]+$/.test(url) ? `[${label}](${url})` : label;
}

function proseLine(written: string): string {
  const line = written.trim();
  if (!line) return "";
  // Markdown would drop plain spaces, or take them for the start of code.
  const indent = (/^[ \t]*/.exec(written)?.[0] ?? "").replaceAll("\t", "    ").replaceAll(" ", "\u00a0");
  if (indent) return `${indent}${escapeLine(line)}  `;
  const marker = /^(?:[-*]|\d{1,3}\.) +/.exec(line)?.[0] ?? "";
  return `${marker}${escapeLine(line.slice(marker.length))}  `;
}

/** Addresses become code, since GitHub would link a bare one. */
function escapeLine(line: string): string {
  return line
    .split(/(`[^`]+`|(?:https?:\/\/|www\.)[^\s`]+)/i)
    .map((piece, index) => {
      if (index % 2 === 0) return piece.replace(/[\\`*_[\]<>&|~#$]/g, "\\$&");
      return piece.startsWith("`") ? piece : `\`${piece}\``;
    })
    .reduce((joined, piece, index, pieces) => {
      // Two spans that touched would run their backticks together.
      const touches = piece === "" && index > 0 && index < pieces.length - 1;
      return joined + (touches ? " " : piece);
    })
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)](?:\s|$))/, "$1\\$2");
}

export function fence(content: string, language: string): string {
  const ticks = "`".repeat(Math.max(3, longestTicks(content) + 1));
  return `${ticks}${language}\n${content}\n${ticks}`;
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

export function printable(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(TERMINAL_CODES, "").replace(UNPRINTABLE, "\ufffd");
}

function oneLine(text: string): string {
  return abridge(printable(text).replace(/\s+/g, " ").trim(), LINE_CHARACTERS);
}

function clip(text: string): string {
  if (text.length <= BLOCK_CHARACTERS) return text;
  const note = `… ${text.length - BLOCK_CHARACTERS} characters are only in the JSON Lines transcript …`;
  return `${text.slice(0, BLOCK_CHARACTERS / 2)}\n${note}\n${text.slice(-BLOCK_CHARACTERS / 2)}`;
}
