import { expect, test } from "vitest";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { ToolError } from "../../src/tools/tool.ts";
import { workspace } from "./workspace.ts";

test("a failing command completes, and the model sees its exit code", async () => {
  const { call } = workspace();
  expect(await call("bash", { command: "echo out; echo err >&2; exit 3", description: "Fail" })).toEqual({
    output: "out\nerr\n[Exit code 3]",
    metadata: { exitCode: 3 },
  });
  expect((await call("bash", { command: "true" })).output).toBe("[Exit code 0]");
});

test("runs in workdir", async () => {
  const { output, root } = workspace({ "src/a": "" });
  expect(await output("bash", { command: "pwd", workdir: "src" })).toBe(`${root}/src\n[Exit code 0]`);
  await expect(output("bash", { command: "pwd", workdir: "nowhere" })).rejects.toThrow(ToolError);
});

test("a timeout says so", async () => {
  expect(await workspace().output("bash", { command: "sleep 100", timeout: 50 })).toMatch(/^\[Stopped after 50 ms/);
});

test("long output keeps its end, and the rest can be read without leaving the workspace", async () => {
  const { output, needs } = workspace();
  const shown = await output("bash", { command: "seq 5000" });
  expect(shown).toMatch(/\n5000\n\[Exit code 0\]$/);
  const [, filePath] = /grep on (\S+)/.exec(shown);
  expect(await output("read", { filePath, limit: 1 })).toMatch(/^1: 1\n/);
  expect(await needs("read", { filePath })).toEqual([expect.stringMatching(/^read /)]);
  expect((await needs("write", { filePath, content: "" }))[0]).toMatch(/^external_directory /);
});

test("progress is streamed, and an abort or a lost sandbox is not the model's error", async () => {
  const stop = new AbortController();
  const reason = new Error("stopped");
  const running = workspace({}, { signal: stop.signal, progress: () => stop.abort(reason) });
  await expect(running.call("bash", { command: "echo started; sleep 100" })).rejects.toBe(reason);

  const closed = workspace();
  await closed.context.sandbox.close();
  await expect(closed.call("bash", { command: "true" })).rejects.toThrow(SandboxError);
});
