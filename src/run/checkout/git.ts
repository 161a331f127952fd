import { join } from "node:path";
import { execa } from "execa";
import { readable } from "./files.ts";

/** A repository may be of an agent's making, and these are the ways in which reading one could start a program. */
const SETTINGS = ["-c", "core.fsmonitor=false", "-c", "safe.directory=*"];
const NO_FETCH = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

/** Runs one of git's reading commands in a folder of a person's checkout. There is no result where it fails. */
export async function readGit(
  root: string,
  folder: string,
  args: readonly string[],
  options: { input?: Buffer; env?: NodeJS.ProcessEnv; answers?: readonly number[] } = {},
): Promise<Buffer | undefined> {
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
  const { stdout, exitCode } = await execa("git", [...SETTINGS, ...args], {
    cwd: join(root, readable(folder)),
    env: { ...Object.fromEntries(own), ...NO_FETCH, ...options.env },
    extendEnv: false,
    input: options.input ?? "",
    encoding: "buffer",
    stripFinalNewline: false,
    maxBuffer: 2 ** 29,
    reject: false,
  });
  return [0, ...(options.answers ?? [])].includes(exitCode ?? -1) ? Buffer.from(stdout) : undefined;
}

/** The fields of a command that was given `-z`. */
export function fieldsOf(output: Buffer | undefined): string[] {
  return output?.toString("latin1").split("\0").slice(0, -1) ?? [];
}
