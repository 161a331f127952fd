import { isAbsolute, relative, resolve } from "node:path";
import type { ToolCallContent } from "@agentclientprotocol/sdk/unstable";
import { parsePatch } from "diff";
import { printable } from "../cli/terminal.ts";
import { INSIDE } from "../sandbox/engines/layout.ts";
import { abridge } from "../session/shorten.ts";
import { fence } from "../transcript/markdown/markup.ts";

const MAX_TITLE_CHARS = 120;
/** A line that is no part of a unified diff: a note that something is left out. */
const NOTE = /(?:^|\n)[^-+ @\\\n]/;

export function titleOf(text: string): string {
  return abridge(printable(text).replaceAll(/\s+/g, " ").trim(), MAX_TITLE_CHARS);
}

/** Editors render text as Markdown, where an image in a tool's output would be fetched. */
export function verbatim(text: string, language = "text"): ToolCallContent {
  return { type: "content", content: { type: "text", text: fence(text, language) } };
}

/** The part of an absolute path below the folder, if it is in there. */
export function below(folder: string, path: string): string | undefined {
  const rest = relative(folder, path);
  return rest.split("/")[0] === ".." ? undefined : rest || ".";
}

/** Where the editor finds a path that the agent named. The rest of the sandbox's files are not on its machine. */
export function editorPath(folder: string, path: string): string | undefined {
  const inside = isAbsolute(path)
    ? (below(folder, path) ?? below(INSIDE.root, path))
    : below(folder, resolve(folder, path));
  return inside && resolve(folder, inside);
}

/** A unified diff as the editor's own, hunk by hunk. Gives nothing where hunks alone would hide a part of it. */
export function hunksOf(folder: string, diff: string): ToolCallContent[] {
  if (NOTE.test(diff)) return [];
  try {
    return parsePatch(diff).flatMap(({ oldFileName = "", newFileName = "", hunks }) => {
      const path = editorPath(folder, (newFileName === "/dev/null" ? oldFileName : newFileName).slice("a/".length));
      if (!path) return [];
      return hunks.map(({ lines }) => ({
        type: "diff",
        path,
        oldText: oldFileName === "/dev/null" ? null : sideOf(lines, "-"),
        newText: sideOf(lines, "+"),
      }));
    });
  } catch {
    return [];
  }
}

function sideOf(lines: readonly string[], sign: string): string {
  return lines
    .map((line, index) => {
      if (line[0] !== " " && line[0] !== sign) return "";
      return lines[index + 1]?.startsWith("\\") ? line.slice(1) : `${line.slice(1)}\n`;
    })
    .join("");
}
