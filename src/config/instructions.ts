import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { Config, Files, Instruction } from "./config.ts";
import { LIMITS } from "./limits.ts";
import { quote } from "./problems.ts";
import { insideRepository } from "./references.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

/** Instructions are sent with every model call, so a longer file is cut. */
export const MAX_INSTRUCTION_BYTES = 64 * 1024;

/** Each further wildcard multiplies the time that a glob can take to fail. */
const MAX_WILDCARDS = 4;

interface Reading extends Instruction {
  /** Why the model does not get it as it was written. */
  readonly warning?: string;
}

/** The root's instruction file, then those that `patterns` name, each text once. */
export async function loadInstructions(
  files: Files,
  patterns: readonly string[],
): Promise<{ instructions: Instruction[]; warnings: string[] }> {
  const warnings: string[] = [];
  const first = await firstIn(files, "");
  const read = first ? [first] : [];
  const matched = await Promise.all([...new Set(patterns)].map((pattern) => pathsOf(files, pattern, warnings)));

  let room = LIMITS.instructionBytes - Buffer.byteLength(first?.text ?? "");
  for (const [index, path] of [...new Set(matched.flat())].entries()) {
    const found = await readInstruction(files, path);
    const isNew = found && read.every(({ text }) => text !== found.text);
    if (isNew) room -= Buffer.byteLength(found.text);
    if (room < 0 || index === LIMITS.instructionFiles) {
      const limit = `${LIMITS.instructionFiles} files and ${LIMITS.instructionBytes / 1024} KiB`;
      warnings.push(
        `instructions: At most ${limit} are read, so ${quote(path)} and those after it are not. Name fewer.`,
      );
      break;
    }
    if (isNew) read.push(found);
  }
  for (const { path, warning } of read) if (warning) warnings.push(`${path}: ${warning}`);
  return { instructions: read.map(({ path, text }) => ({ path, text })), warnings };
}

/** Each folder is looked at once. Files that the model is `given` from the start are left out. */
export function nestedInstructions(files: Files, given: readonly Instruction[]): Config["instructionsFor"] {
  const byFolder = new Map<string, Promise<Reading | undefined>>();
  function inFolder(folder: string): Promise<Reading | undefined> {
    const found = byFolder.get(folder) ?? firstIn(files, folder);
    byFolder.set(folder, found);
    return found;
  }
  return async (file) => {
    const names = insideRepository(file)?.split("/").slice(0, -1) ?? [];
    const found = await Promise.all(names.map((_, index) => inFolder(names.slice(0, index + 1).join("/"))));
    return found.flatMap((each) =>
      each && given.every(({ path }) => path !== each.path) ? [{ path: each.path, text: each.text }] : [],
    );
  };
}

async function pathsOf(files: Files, written: string, warnings: string[]): Promise<string[]> {
  const pattern = insideRepository(written);
  const wildcards = pattern?.match(/\*+|[{[?]/g)?.length ?? 0;
  if (!pattern || wildcards > MAX_WILDCARDS) {
    const fix = pattern ? `Use at most ${MAX_WILDCARDS} wildcards.` : "Name files of the repository.";
    warnings.push(`instructions: ${quote(written)} is ignored. ${fix}`);
    return [];
  }
  if (wildcards === 0) return [pattern];

  const { compileGlob } = await import("../permission/glob.ts");
  const names = pattern.split("/");
  const fixed = names.findIndex((name) => /[*{[?]/.test(name));
  const listed = await files.list(
    names.slice(0, fixed).join("/"),
    pattern.includes("**") ? Infinity : names.length - fixed,
  );
  // The library would hand these to the regular expression as they are.
  const matches = compileGlob(pattern.replace(/[()|+]/g, "\\$&"), { noextglob: true });
  return listed.filter((path) => !/(?:^|\/)node_modules\//.test(path) && matches(path));
}

async function firstIn(files: Files, folder: string): Promise<Reading | undefined> {
  for (const name of NAMES) {
    const found = await readInstruction(files, posix.join(folder, name));
    if (found) return found;
  }
  return undefined;
}

async function readInstruction(files: Files, path: string): Promise<Reading | undefined> {
  const bytes = await files.read(path);
  if (!bytes) return undefined;
  if (bytes.includes(0)) {
    const text = `[Left out: ${path} is binary, or text in an encoding such as UTF-16.]`;
    return { path, text, warning: "The file is not UTF-8 text, so the model does not get it. Save it as UTF-8." };
  }
  const cut = bytes.length > MAX_INSTRUCTION_BYTES;
  // As a stream, the decoder holds back a character that the cut has split.
  const decoded = new TextDecoder().decode(bytes.subarray(0, MAX_INSTRUCTION_BYTES), { stream: cut });
  const text = decoded.replace(/\r\n?/g, "\n");
  if (!text.trim()) return undefined;
  if (cut) {
    const warning = `Only the first ${MAX_INSTRUCTION_BYTES / 1024} KiB reach the model. Shorten the file.`;
    return { path, text: `${text}\n\n[Cut here. The rest is in ${path}.]`, warning };
  }
  if (isUtf8(bytes)) return { path, text };
  return { path, text, warning: "The file is not UTF-8, so some of its letters are lost. Save it as UTF-8." };
}
