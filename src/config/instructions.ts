import { posix } from "node:path";
import type { Config, Files, Instruction } from "./config.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

/** Instructions are sent with every model call, so a longer file is cut. */
export const MAX_INSTRUCTION_BYTES = 64 * 1024;

/** Reads the first instruction file at the root that has any text. */
export async function loadInstructions(
  files: Files,
  folder = "",
): Promise<{ instructions: Config["instructions"]; warnings: string[] }> {
  for (const path of NAMES.map((name) => posix.join(folder, name))) {
    const bytes = await files.read(path);
    if (!bytes) continue;
    const cut = bytes.length > MAX_INSTRUCTION_BYTES;
    // As a stream, the decoder holds back a character that the cut has split.
    const decoded = new TextDecoder().decode(bytes.subarray(0, MAX_INSTRUCTION_BYTES), { stream: cut });
    const text = decoded.replace(/\r\n?/g, "\n");
    if (!text.trim()) continue;
    if (!cut) return { instructions: [{ path, text }], warnings: [] };
    return {
      instructions: [{ path, text: `${text}\n\n[Cut here. The rest is in ${path}.]` }],
      warnings: [`${path}: Only the first ${MAX_INSTRUCTION_BYTES / 1024} KiB reach the model. Shorten the file.`],
    };
  }
  return { instructions: [], warnings: [] };
}

/** Each folder is looked at once. */
export function nestedInstructions(files: Files): Config["instructionsFor"] {
  const byFolder = new Map<string, Promise<readonly Instruction[]>>();
  function inFolder(folder: string): Promise<readonly Instruction[]> {
    const found = byFolder.get(folder) ?? loadInstructions(files, folder).then(({ instructions }) => instructions);
    byFolder.set(folder, found);
    return found;
  }
  return async (path) => {
    const names = posix.normalize(path).split("/").slice(0, -1);
    if (names[0] === "" || names[0] === "..") return [];
    return (await Promise.all(names.map((_, index) => inFolder(names.slice(0, index + 1).join("/"))))).flat();
  };
}
