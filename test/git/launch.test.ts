import { execaSync } from "execa";
import { expect, test } from "vitest";
import { gitEnvironment } from "../../src/git/command.ts";
import { launchGit } from "../../src/git/launch.ts";
import { describeWith } from "../support/needs.ts";

const env = gitEnvironment(process.env);
const git = (args, { signal, ...command } = {}) =>
  launchGit({ args, env, input: "", maxBytes: 2 ** 20, ...command }, signal);
const shell = (line, options) => git(["-c", `alias.line=!${line}`, "line"], options);

test("bytes go in and come out whole, and each command gets its own answer", async () => {
  const inputs = [0, 1, 300_000].map((size) => Buffer.alloc(size, `\xff\0${size}`, "latin1"));
  const exits = await Promise.all(inputs.map((input) => shell("cat", { input })));
  expect(exits.map(({ output }, index) => output.equals(inputs[index]))).toEqual([true, true, true]);
});

test("a failure has its code and its words", async () => {
  expect(await shell("echo no >&2; exit 3")).toMatchObject({ exitCode: 3, errors: "no" });
  expect(await git(["version"], { maxBytes: 3 })).toMatchObject({ exitCode: -1, overflowed: true });
  expect(await git(["version"], { env: { PATH: "/nowhere" } })).toMatchObject({ errors: "spawn git ENOENT" });
});

test("a command that cannot start, or is cancelled, costs no other command", async () => {
  const stop = new AbortController();
  const all = [shell("sleep 0.2"), git(["\0"]), shell("exec sleep 30", { signal: stop.signal })];
  stop.abort();
  expect((await Promise.all(all)).map(({ exitCode }) => exitCode)).toEqual([0, -1, -1]);
});

describeWith("ps", !execaSync("ps", { reject: false }).failed, "a launcher that dies", () => {
  test("fails what it was running, and is replaced", async () => {
    // The shell's parent is git, whose parent is the launcher.
    const killed = await shell("kill -KILL $(ps -o ppid= -p $PPID)");
    expect(killed).toMatchObject({ exitCode: -1, errors: "its launcher ended with SIGKILL" });
    expect((await git(["version"])).exitCode).toBe(0);
  });
});
