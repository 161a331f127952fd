import type { Config, Files } from "./config.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

/** Instructions are sent with every model call, so a longer file is cut. */
export const MAX_INSTRUCTION_BYTES = 64 * 1024;

/** Reads the first instruction file at the root that has any text. */
export async function loadInstructions(
  files: Files,
): Promise<{ instructions: Config["instructions"]; warnings: string[] }> {
  for (const path of NAMES) {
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
