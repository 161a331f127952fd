import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { BareRepository, PLAIN_GIT } from "../src/demo/github/bare-repository.ts";
import { calls, type ReplyStep, runs } from "../src/demo/model/steps.ts";

const FILES_PER_FOLDER = 50;
const FUNCTIONS_PER_FILE = 14;

export const pathOf = (file: number): string => `src/part-${Math.floor(file / FILES_PER_FOLDER)}/file-${file}.js`;

/** The same source files on every call, about 2 KB each. File 7 holds `export const limit7 = 100;` once. */
export function sourceFiles(count: number): Record<string, string> {
  return Object.fromEntries(Array.from({ length: count }, (_, file) => [pathOf(file), sourceOf(file)]));
}

/** Four steps that raise the limit in one file. */
export function roundOn(file: number): ReplyStep[] {
  const filePath = pathOf(file);
  return [
    calls("read", { filePath }),
    calls("grep", { pattern: `const limit${file} =` }),
    calls("edit", { filePath, oldString: `limit${file} = 100;`, newString: `limit${file} = 200;` }),
    runs(`echo round $((${file} + 1))`),
  ];
}

/** Makes `folder` a checkout of one commit on `main`, packed as a clone is. */
export function createCheckout(folder: string, files: Readonly<Record<string, string>>): void {
  mkdirSync(folder, { recursive: true });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: folder, env: PLAIN_GIT });
  git("init", "--quiet", "--initial-branch=main");
  new BareRepository(join(folder, ".git")).commit("main", {
    parents: [],
    author: "maintainer",
    message: "Begin",
    files,
  });
  git("reset", "--quiet", "--hard");
}

/** Hashes in the names keep the files from compressing to nothing against each other. */
function sourceOf(file: number): string {
  const functions = Array.from({ length: FUNCTIONS_PER_FILE }, (_, n) => {
    const hash = createHash("sha256").update(`${file}:${n}`).digest("hex");
    return `export function step_${hash.slice(0, 12)}(input) {
  const label = "${hash.slice(12, 44)}";
  return input.length > limit${file} ? label : input;
}
`;
  });
  return [`export const limit${file} = 100;\n`, ...functions].join("\n");
}
