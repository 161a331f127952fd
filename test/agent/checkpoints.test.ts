import { expect, test } from "vitest";
import { Checkpoints } from "../../src/agent/checkpoints.ts";
import { Session } from "../../src/session/session.ts";
import { createRepository, git, tempFolder, writeFiles } from "../support/git.ts";
import { startSandbox } from "../support/sandbox.ts";

/** A run on a person's own folder. Its journal takes no blobs. */
async function inPlace(root) {
  const session = await Session.open({ read: async () => [], append: async () => {} });
  const run = await session.startRun({});
  const checkpoints = new Checkpoints({ session, run, sandbox: startSandbox(root), commit: undefined });
  const start = (call) => session.record({ type: "call.started", call, writes: true });
  const finish = (call, metadata) =>
    session.record({ type: "call.finished", call, ms: 1, status: "completed", title: call, output: "", metadata });
  async function take(options) {
    checkpoints.take(options);
    await checkpoints.saved();
    const patch = run.checkpoints.at(-1)?.patch;
    return patch && { calls: patch.calls.map(({ call }) => call), paths: patch.files.map(({ path }) => path) };
  }
  return { run, start, finish, take };
}

test("a patch has the changes of the calls that it names, and a full checkpoint finds the rest", async () => {
  const root = tempFolder();
  git(root, "clone", "--quiet", createRepository({ a: "a\n" }).folder, ".");
  writeFiles(root, { uncommitted: "" });
  const { run, start, finish, take } = await inPlace(root);
  expect(await take()).toBeUndefined();

  await Promise.all([start("edit"), start("bash")]);
  writeFiles(root, { a: "b\n", built: "" });
  await finish("edit", { written: ["a"] });
  expect(await take()).toEqual({ calls: ["edit"], paths: ["a"] });
  await finish("bash");
  expect(await take()).toEqual({ calls: ["bash"], paths: ["built"] });

  await start("write");
  writeFiles(root, { c: "", background: "" });
  await finish("write", { written: ["c"] });
  expect(await take()).toEqual({ calls: ["write"], paths: ["c"] });
  expect(await take({ full: true })).toEqual({ calls: [], paths: ["background"] });
  expect(run.all("notice")).toEqual([]);
});

test("outside a git repository there is one notice, and no failure", async () => {
  const { run, start, finish, take } = await inPlace(tempFolder());
  await take();
  await start("bash");
  await finish("bash");
  await take({ full: true });
  expect(run.checkpoints).toEqual([]);
  expect(run.all("notice").map(({ text }) => text)).toEqual([expect.stringContaining("not in a git repository")]);
});
