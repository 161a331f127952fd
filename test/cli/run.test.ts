import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { fails, runs, says, writes } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { git } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { isRunning } from "../support/processes.ts";

test("changes the checkout in place, shows progress and prints the answer", async () => {
  const { folder, model, run } = await localSetting();
  model.script(writes("a.txt", "new\n"), runs("exit 3"), says("Added it.\u001b]0;title\u0007"));
  const { exitCode, stdout, stderr } = await run("add a file");
  expect({ exitCode, stdout }).toEqual({ exitCode: 0, stdout: "Added it." });
  expect(stderr).toMatch(/✓ .*a\.txt\n.*✗ exit 3 \(exit code 3\)/);
  expect(await git(folder, "status", "--porcelain")).toBe("?? a.txt");
});

test("--json prints the journal, and --session continues it", async () => {
  const { model, run } = await localSetting();
  model.script(says("Remember blue."), says("Blue."));
  const first = await run("--json", "--session", "s1", "pick a colour");
  const second = await run("--json", "--session", "s1", "which?");
  const events = `${first.stdout}\n${second.stdout}`.split("\n").map((line) => JSON.parse(line));
  expect(events.map(({ position }) => position)).toEqual(events.map((_, index) => index + 1));
  expect(model.requests[1].text).toContain("Remember blue.");
});

test("exits 1 on a failure, and 4 when out of budget", async () => {
  const { model, run } = await localSetting({ ".github/agent.yml": "budget: { steps: 1 }\n" });
  model.script(fails(400, "No such model."), runs("true"));
  expect(await run("go")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("No such model.") });
  expect(await run("go")).toMatchObject({ exitCode: 4 });
});

test.each([
  [["--model", "nope/x", "go"], "nope"],
  [["--sandbox", "jail", "go"], "--sandbox"],
  [["--dir", "missing", "go"], "--dir"],
  [["--session", "../x", "go"], "--session"],
  [["--frobnicate", "go"], "--frobnicate"],
  [[" "], "prompt"],
])("%j is bad usage", async (args, named) => {
  const { run } = await localSetting();
  expect(await run(...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(named) });
});

test("an interrupt reaches the command's children", async () => {
  const { folder, model, run } = await localSetting();
  model.script(runs("sleep 600 & echo $! > pid; wait"));
  const running = run("wait");
  const pid = await vi.waitFor(() => Number(readFileSync(join(folder, "pid"), "utf8").match(/\d+/)[0]), 60_000);
  running.kill("SIGINT");
  expect(await running).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Stopped.") });
  expect(isRunning(pid)).toBe(false);
});

for (const { name, present } of ENGINES) {
  describeWith(name, present, `a person's checkout in ${name}`, () => {
    test("can be changed, but not its .git, whose hooks would run outside", async () => {
      const { folder, model, env } = await localSetting();
      model.script(runs("echo new > a.txt; git status --short; echo x > .git/planted; mv .git old"), says("Done."));
      const settings = { ...process.env, ...env, COUNTERSIGN_SANDBOX: name, COUNTERSIGN_IMAGE: TEST_IMAGE };
      expect((await countersign(["run", "go"], { env: settings, cwd: folder })).exitCode).toBe(0);
      expect(model.requests[1].lastMessage).toContain("?? a.txt");
      expect([existsSync(join(folder, ".git/planted")), existsSync(join(folder, "old"))]).toEqual([false, false]);
    });
  });
}
