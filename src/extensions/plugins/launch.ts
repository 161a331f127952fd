import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { type Channel, spawnIn } from "../../sandbox/channel.ts";
import type { Ending } from "../../sandbox/protocol/channels.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

const STDERR_CHARS = 2_000;

function bundle(): string {
  return createRequire(import.meta.url).resolve("#root/dist/plugin-runner.cjs");
}

export async function launchIn(sandbox: Sandbox): Promise<Channel> {
  return spawnIn(sandbox, { node: await readFile(bundle(), "utf8") });
}

/** The operator's plugins have the worker's environment, but a process of their own, which can be ended. */
export async function launchBesideWorker(): Promise<Channel> {
  const child = spawn(process.execPath, [bundle()], { cwd: tmpdir() });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });
  // `ended` reports it.
  child.stdin.on("error", () => {});
  const ended = new Promise<Ending>((resolve) => {
    child.on("exit", (exitCode) => setImmediate(() => resolve({ exitCode, stderr })));
    child.on("error", ({ message }) => resolve({ exitCode: null, stderr: message }));
  });
  return { stdin: child.stdin, stdout: child.stdout, ended, kill: async () => void child.kill("SIGKILL") };
}
