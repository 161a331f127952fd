import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import type { SandboxSpec } from "../sandbox.ts";

/** Where the tool host and ripgrep are on the worker's machine. */
export async function hostPrograms(): Promise<{ bundle: string; ripgrep: string }> {
  const { rgPath } = await import("@vscode/ripgrep");
  return { bundle: createRequire(import.meta.url).resolve("#root/dist/host.cjs"), ripgrep: rgPath };
}

/** The shared libraries of the worker's Node, with the loader that links them. A static build has none. */
export async function nodeLibraries(): Promise<string[]> {
  const { stdout } = await promisify(execFile)("ldd", [process.execPath]);
  return stdout.split("\n").flatMap((line) => /(?:^\s|=> )(\/.*) \(0x/.exec(line)?.[1] ?? []);
}

/** What every command's environment starts from. Nothing in it comes from the worker's. */
export function baseEnvironment(
  home: string,
  user: string,
  { egress }: Pick<SandboxSpec, "egress">,
): Record<string, string> {
  return {
    HOME: home,
    USER: user,
    LOGNAME: user,
    LANG: "C.UTF-8",
    TERM: "dumb",
    PAGER: "cat",
    GIT_EDITOR: "true",
    GIT_TERMINAL_PROMPT: "0",
    // With no way out, fetching the toolchain that a project prefers could only fail.
    ...(egress ? {} : { GOTOOLCHAIN: "local" }),
  };
}
