import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import type { Readable, Writable } from "node:stream";
import { type Channel, spawnIn } from "../../sandbox/channel.ts";
import type { Ending } from "../../sandbox/protocol/channels.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

const STDERR_CHARS = 2_000;

function bundle(): string {
  return createRequire(import.meta.url).resolve("#root/dist/plugin-runner.cjs");
}

export async function launchIn(sandbox: Sandbox): Promise<Channel> {
  return spawnIn(sandbox, { node: await readFile(bundle(), "utf8"), sideLine: true });
}

/** The operator's plugins have the worker's environment, but a process of their own, which can be ended. */
export async function launchBesideWorker(): Promise<Channel> {
  const child = spawn(process.execPath, [bundle()], {
    cwd: tmpdir(),
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
  });
  const [, , errors, stdin, stdout] = child.stdio as [null, null, Readable, Writable, Readable];
  let stderr = "";
  errors.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });
  // `ended` reports it.
  stdin.on("error", () => {});
  const ended = new Promise<Ending>((resolve) => {
    child.on("exit", (exitCode) => setImmediate(() => resolve({ exitCode, stderr })));
    child.on("error", ({ message }) => resolve({ exitCode: null, stderr: message }));
  });
  return { stdin, stdout, ended, kill: async () => void child.kill("SIGKILL") };
}
