import { spawn } from "node:child_process";
import type { Command, Exit } from "./launch.ts";

export const LARGE_BYTES = 2 ** 20;

/**
 * Runs git as the worker's own child, for a large input or output. On its way through the launcher
 * it would be copied several times, which costs more than starting a process does.
 */
export function runDirectly({ args, env, input, maxBytes }: Command, signal?: AbortSignal): Promise<Exit> {
  return new Promise((resolve) => {
    const child = spawn("git", args, { env, signal, detached: true });
    let output = Buffer.allocUnsafe(Math.min(maxBytes, LARGE_BYTES));
    let [length, errors] = [0, ""];
    child.stdout?.on("data", (chunk: Buffer) => {
      if (length + chunk.length > output.length && output.length < maxBytes) {
        // Only the pages that are written to take memory.
        const larger = Buffer.allocUnsafe(maxBytes);
        output.copy(larger);
        output = larger;
      }
      chunk.copy(output, Math.min(length, maxBytes));
      length += chunk.length;
      if (length > maxBytes) child.kill();
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-2000);
    });
    // When git stops reading early, its exit code says why.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", ({ message }) =>
      resolve({ exitCode: -1, output: Buffer.alloc(0), cutShort: true, errors: message }),
    );
    child.on("close", (code) => {
      resolve({
        exitCode: code ?? -1,
        output: output.subarray(0, length),
        overflowed: length > maxBytes,
        errors: errors.trim(),
      });
    });
  });
}
