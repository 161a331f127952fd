import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { hangs, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { mayLeaveMarks } from "../support/asks.ts";
import { keptPatch } from "../support/delivered.ts";
import { isRunning } from "../support/processes.ts";
import { scenario } from "../support/scenario.ts";

scenario("someone without write access is told so once, and starts nothing", async ({ issue, settle }) => {
  const comment = issue.comment("/agent fix this", { by: "reader" });
  issue.comment("/agent fix it now", { by: "reader" });
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("write access")]);
  expect(issue.reactions(comment)).toEqual([]);
});

scenario("bots, quotations and edits start nothing and get no reply", async ({ issue, settle }) => {
  issue.comment("/agent is unavailable", { by: "other[bot]" });
  issue.comment("> /agent fix it\n\nThanks");
  issue.editComment(issue.comment("Hello"), "/agent fix it");
  await settle();
  expect(issue.replies()).toEqual(["/agent is unavailable"]);
});

scenario("help, and controls with nothing to act on", async ({ issue, settle }) => {
  for (const word of ["help", "status", "stop", "retry"]) {
    issue.comment(`/Agent ${word}\r\n`);
    await settle();
  }
  expect(issue.replies()).toEqual(
    ["/agent retry", "not worked on this thread", "Nothing is running", "no earlier request"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

scenario(
  "stop ends a command's children, keeps the work, and retry carries on from it",
  mayLeaveMarks,
  async (scene) => {
    const { repo, issue, model, data, settle, until } = scene;
    const pidFile = join(data, `sleeper-${repo.id}`);
    model.script(writes("a.txt", "half\n"), runs(`sleep 600 & echo $! > ${pidFile}; echo waiting; wait`));
    issue.comment("/agent fix this");
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
    issue.comment("/agent stop");
    await settle();

    expect(isRunning(pid)).toBe(false);
    expect(issue.replies()).toEqual([expect.stringContaining("**Stopped** by maintainer")]);
    expect(repo.pullRequests()).toEqual([]);
    expect(keptPatch(repo)).toContain("+half");

    model.script(runs("echo whole >> a.txt"), reports("Write the whole file"));
    issue.comment("/agent retry");
    await settle();
    expect(model.requests[2].text).toContain("interrupted");
    expect(repo.pullRequests()[0].file("a.txt")).toBe("half\nwhole\n");
  },
);

scenario(
  "status answers during a run, which an unrelated comment does not disturb",
  { private: true },
  async (scene) => {
    const { issue, model, settle, until } = scene;
    model.script(runs("echo first"), hangs());
    issue.comment("/agent fix this");
    await until(() => model.requests.length === 2);
    issue.comment("Thanks!");
    issue.comment("/agent status");
    await until(() => issue.replies().length === 2);
    expect(issue.replies()[1]).toMatch(/Working on it[\s\S]*echo first/);

    issue.comment("/agent stop");
    await settle();
    issue.comment("/agent status");
    await settle();
    expect(issue.replies()[2]).toContain("Stopped");
  },
);

scenario("a new task after unpushed work is told that the work is gone", async ({ issue, model, settle, until }) => {
  model.script(writes("a.txt", "half\n"), hangs());
  issue.comment("/agent fix this");
  await until(() => model.requests.length === 2);
  issue.comment("/agent stop");
  await settle();

  model.script(runs("test -e a.txt"), says("Nothing there."));
  issue.comment("/agent look again");
  await settle();
  expect(model.requests[2].lastMessage).toContain("were not delivered");
  expect(model.requests[3].lastMessage).toContain("Exit code 1");
});

scenario("reset forgets the conversation", async ({ issue, model, settle }) => {
  model.script(says("The password is swordfish."), says("I know nothing."));
  for (const command of ["think of a word", "reset", "what was it?"]) {
    issue.comment(`/agent ${command}`);
    await settle();
  }
  expect(model.requests[1].text).not.toContain("swordfish");
  expect(model.requests[1].text).toContain("The greeting is wrong.");
});
