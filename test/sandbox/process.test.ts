import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { isRunning } from "../support/processes.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

test("merges output in order, gives no input and reports the exit code", async () => {
  const sandbox = startSandbox(emptyFolder());
  let streamed = "";
  const command = "echo one; echo two >&2; cat; echo three > /dev/stderr; [[ -n é ]] && echo é; exit 7";
  const result = await run(sandbox, command, { onOutput: (text) => (streamed += text) });
  expect(result).toEqual({ exitCode: 7, timedOut: false, output: "one\ntwo\nthree\né\n" });
  expect(streamed).toBe(result.output);
});

test("keeps calls that run side by side apart", async () => {
  const sandbox = startSandbox(emptyFolder());
  const words = Array.from({ length: 12 }, (_, index) => `word${index}`);
  for (const _ of [1, 2]) {
    const results = await Promise.all(words.map((word) => run(sandbox, `printf ${word}`)));
    expect(results.map(({ output }) => output)).toEqual(words);
  }
});

test("runs in the folder asked for, and a bad call fails alone", async () => {
  const workspace = emptyFolder();
  mkdirSync(join(workspace, "sub"));
  const sandbox = startSandbox(workspace);
  await expect(run(sandbox, "pwd", { cwd: "missing" })).rejects.toThrow("missing is not a folder");
  await expect(run(sandbox, `: ${"x".repeat(200_000)}`)).rejects.toThrow("Write it to a file");
  await expect(run(sandbox, "echo \0")).rejects.toThrow("null bytes");
  const { output } = await run(sandbox, "pwd", { cwd: "sub", timeoutMs: 2 ** 40 });
  expect(output).toBe(`${workspace}/sub\n`);
});

test.each([
  ["a\nb\nc\n", { maxLines: 2 }, "b\nc\n"],
  ["a\nb\nc", { maxLines: 2 }, "b\nc"],
  ["\n\n\n", { maxLines: 2 }, "\n\n"],
  ["a\nb\n", { maxLines: 2 }, "a\nb\n"],
  ["abcdef", { maxBytes: 6 }, "abcdef"],
  ["abcdef", { maxBytes: 4 }, "cdef"],
  ["ééé", { maxBytes: 5 }, "éé"],
  ["", {}, ""],
])("cuts %j with %j to %j", async (text, limits, end) => {
  const { output, savedTo } = await run(startSandbox(emptyFolder()), `printf %s '${text}'`, limits);
  expect(output).toBe(end);
  expect(savedTo && readFileSync(savedTo, "utf8")).toBe(end === text ? undefined : text);
});

test("saves long output whole, up to a cap", async () => {
  const sandbox = startSandbox(emptyFolder());
  const long = await run(sandbox, "seq 100000", { maxLines: 1 });
  expect(long.output).toBe("100000\n");
  expect(readFileSync(long.savedTo, "utf8")).toBe(Array.from({ length: 1e5 }, (_, n) => `${n + 1}\n`).join(""));
  const flood = await run(sandbox, "head -c 80000000 /dev/zero; echo; echo end", { maxLines: 1 });
  expect(flood.output).toBe("end\n");
  expect(statSync(flood.savedTo).size).toBe(64 * 2 ** 20 + "\n[Only 64 MiB were saved.]\n".length);
});

test("returns while a background child holds the pipe, and ends it on close", async () => {
  const sandbox = startSandbox(emptyFolder());
  const { output: pid } = await run(sandbox, "sleep 600 & echo $!");
  expect(isRunning(Number(pid))).toBe(true);
  await sandbox.close();
  await expect.poll(() => isRunning(Number(pid)), { timeout: 30_000 }).toBe(false);
  await expect(run(sandbox, "true")).rejects.toThrow(SandboxError);
});

test("asks a command to stop, then kills one that will not", async () => {
  const stop = new AbortController();
  let said = "";
  const command = "trap 'echo asked' TERM; echo $$; while :; do sleep 1; done 2>/dev/null";
  const onOutput = (text) => {
    said += text;
    stop.abort(new Error("enough"));
  };
  await expect(run(startSandbox(emptyFolder()), command, { signal: stop.signal, onOutput })).rejects.toThrow("enough");
  expect(said).toContain("asked");
  expect(isRunning(Number.parseInt(said, 10))).toBe(false);
});

test("a call that is already aborted runs nothing", async () => {
  const sandbox = startSandbox(emptyFolder());
  await expect(run(sandbox, "touch ran", { signal: AbortSignal.abort(new Error("no")) })).rejects.toThrow("no");
  expect((await run(sandbox, "ls")).output).toBe("");
});

test("the engine none still scrubs the environment, and removes its home", async () => {
  const engine = await selectEngine("none", { image: "", env: { ...process.env, GITHUB_TOKEN: "dummy-token" } });
  const sandbox = startSandbox(emptyFolder(), { engine });
  expect((await run(sandbox, "env")).output).not.toContain("dummy-token");
  const { output: home } = await run(sandbox, 'printf %s "$HOME"');
  expect(existsSync(home)).toBe(true);
  await sandbox.close();
  expect(existsSync(home)).toBe(false);
});
