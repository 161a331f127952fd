// What can happen only to the Action, whose jobs overlap, get dropped and trust nothing that they stored.
import { expect } from "vitest";
import { hangs, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { keptPatch } from "../support/delivered.ts";
import { workflow } from "../support/entrances.ts";
import { scenario } from "../support/scenario.ts";

const options = {
  ...policy({ permission: { bash: { "touch *": "ask" } }, triggers: { label: "bot-task" } }),
  roles: { lead: "write" },
  entrance: workflow,
};
const outcomes = ({ entrance }) => entrance.jobs.map(({ exitCode, outputs }) => `${exitCode} ${outputs.outcome}`);

const doubts = {
  "its reply was edited": ({ github, issue }, verdict) => {
    github.advanceClock(2000);
    issue.editComment(verdict, "/agent always\n\nOr perhaps not.");
  },
  "they may no longer answer asks": ({ repo }) => repo.setRole("lead", "read"),
};

for (const [reason, doubt] of Object.entries(doubts)) {
  scenario(`an always is revoked when ${reason}`, options, async (scene) => {
    const { repo, issue, model, settle } = scene;
    model.script(runs("touch a.txt"), reports("Add a file"));
    issue.comment("/agent fix this");
    await settle();
    const verdict = issue.comment("/agent always", { by: "lead" });
    await settle();
    expect(outcomes(scene)).toEqual(["0 parked", "0 finished"]);

    doubt(scene, verdict);
    model.script(runs("touch b.txt"), says("I was told not to."));
    issue.comment("/agent one more");
    await settle();
    const [id] = askIds(issue.replies());
    expect(issue.replies().at(-1)).toContain("touch b.txt");
    issue.comment(`/agent deny ${id}`);
    await settle();
    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "a.txt"]);
    expect(issue.replies()[2]).toContain(`by lead was revoked, because ${reason}`);
  });
}

scenario("an approved edit is not published once its approval is deleted", options, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(writes(".github/notes.md", "new\n"), runs("touch a.txt"), reports("Add two files"));
  issue.comment("/agent fix this");
  await settle();
  const verdict = issue.comment("/agent approve", { by: "lead" });
  await settle();
  issue.deleteComment(verdict);
  issue.comment("/agent approve");
  await settle();
  expect(issue.replies().at(-1)).toContain(".github/notes.md");
  model.script(reports("Add two files"));
  issue.comment("/agent deny");
  await settle();

  expect(repo.branches()).not.toContain("agent/issue-1");
  expect(issue.replies()[0]).toContain("was revoked, because its reply is gone");
  expect(issue.replies()[1]).toContain("Withdrawn");
});

scenario("stop reaches a running job, though its own job never starts", options, async (scene) => {
  const { github, repo, issue, model, settle, until } = scene;
  model.script(writes("a.txt", "half\n"), hangs());
  issue.comment("/agent fix this");
  await until(() => model.requests.length === 2);
  github.webhooks.hold();
  issue.comment("/agent stop");
  github.webhooks.release(() => []);
  await settle();

  expect(scene.entrance.jobs).toHaveLength(1);
  expect(issue.replies()).toEqual([expect.stringContaining("**Stopped** by maintainer")]);
  expect(keptPatch(repo)).toContain("+half");
});

scenario("two jobs that start together handle each request once", options, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(writes("a.txt", "a\n"), reports("Do both"));
  issue.comment("/agent task-alpha");
  issue.comment("/agent task-beta");
  await settle();

  const requests = model.requests.at(-1).text.match(/(?<=<request by="maintainer">\n)task-\w+/g);
  expect(requests).toEqual(["task-alpha", "task-beta"]);
  expect(scene.entrance.jobs.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
  expect(repo.pullRequests()[0].commits()).toHaveLength(1);
  expect(issue.replies()).toHaveLength(1);
});

scenario("the next job handles the comment and the label whose jobs were dropped", options, async (scene) => {
  const { github, issue, model, settle } = scene;
  model.script(says("All three are answered."));
  github.webhooks.hold();
  issue.comment("/agent task-alpha");
  issue.label("bot-task");
  issue.comment("/agent task-beta");
  github.webhooks.release((held) => held.slice(-1));
  await settle();

  const requests = model.requests[0].text.match(/(?<=<request by="maintainer">\n)(?:task-\w+|This thread)/g);
  expect(requests.toSorted()).toEqual(["This thread", "task-alpha", "task-beta"]);
  expect(issue.replies()).toHaveLength(1);
});
