import { expect } from "vitest";
import { calls, reports, says, writes } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { scenario, throughAction } from "../support/scenario.ts";

const triggers = policy({ triggers: { label: "bot-task", assignee: ["other", "@Helper-Account"] } });
const broken = (text) => ({ files: { ".github/agent.yml": text } });

scenario("a label hands over a stranger's issue, which stays untrusted", triggers, async ({ repo, model, settle }) => {
  const issue = repo.createIssue({ title: "Greet properly", body: "Say hello.", by: "stranger" });
  model.script(writes("greeting.txt", "hello\n"), reports("Greet properly"));
  issue.label("Bot-Task");
  await settle();

  expect(repo.file("greeting.txt", "agent/issue-2")).toBe("hello\n");
  expect(issue.reactions()).toEqual(["eyes"]);
  expect(repo.pullRequests()[0].body).toContain("Requested by [maintainer]");
  const told = JSON.stringify(model.requests[0]).replaceAll('\\"', '"');
  expect(told).toContain('by="stranger" trust="untrusted"');
  expect(told).toContain('<request by="maintainer">');
});

scenario("assigning a pull request hands it over", triggers, async ({ repo, model, settle }) => {
  const pull = repo.openPullRequest({ files: { "a.txt": "a\n" } });
  model.script(writes("a.txt", "b\n"), reports("Change it"));
  pull.assign("helper-account");
  await settle();
  expect(pull.file("a.txt")).toBe("b\n");
});

scenario("each labelling is one request, even within a second", triggers, async (scene) => {
  const { github, issue, model, settle } = scene;
  model.script(says("First."));
  github.webhooks.hold();
  issue.label("bot-task");
  github.webhooks.release((held) => [
    ...held,
    ...held.map((delivery) => ({ ...delivery, headers: { ...delivery.headers, "x-github-delivery": "again" } })),
  ]);
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("First.")]);

  model.script(says("Second."));
  issue.unlabel("bot-task");
  issue.label("bot-task");
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("First."), expect.stringContaining("Second.")]);
});

scenario("other labels, bots and people without write access start nothing", triggers, async (scene) => {
  const { repo, issue, settle } = scene;
  repo.setRole("sorter", "triage");
  repo.setRole("helper-account", "write");
  issue.label("bug");
  issue.assign("maintainer");
  issue.assign("helper-account", { by: "sorter" });
  issue.label("bot-task", { by: "sorter" });
  issue.unlabel("bot-task");
  issue.label("bot-task", { by: "labeler[bot]" });
  await settle();
  expect([issue.replies(), issue.reactions()]).toEqual([[], []]);
});

scenario("a pull request cannot bring its own trigger", async ({ repo, settle }) => {
  const pull = repo.openPullRequest(triggers);
  pull.label("bot-task");
  await settle();
  expect(pull.replies()).toEqual([]);
});

scenario("a label does not answer a question", triggers, async ({ issue, model, settle }) => {
  const questions = [{ question: "Which?", header: "Which", options: [{ label: "This", description: "This one" }] }];
  model.script(calls("question", { questions }));
  issue.comment("/agent choose");
  await settle();
  issue.label("bot-task");
  await settle();
  expect(issue.replies().at(-1)).toContain("I will get to this once I have an answer");
});

scenario("a broken file that mentions triggers is reported once", broken("triggers: { lable: x }"), async (scene) => {
  const { issue, settle } = scene;
  for (const label of ["x", "y"]) {
    issue.label(label);
    await settle();
  }
  expect(issue.replies()).toEqual([expect.stringContaining('.github/agent.yml:1: Unknown key "lable"')]);
});

scenario("any other broken file is not reported for a label", broken("budget: lots"), async ({ issue, settle }) => {
  issue.label("bug");
  await settle();
  expect(issue.replies()).toEqual([]);
});

scenario(
  "the repository's label replaces the operator's, whose assignee stays",
  { config: { triggers: { label: "operators", assignee: "other" } }, ...policy({ triggers: { label: "ours" } }) },
  async ({ issue, model, settle }) => {
    issue.label("operators");
    await settle();
    expect(issue.replies()).toEqual([]);
    model.script(says("Here."));
    issue.assign("other");
    await settle();
    expect(issue.replies()).toEqual([expect.stringContaining("Here.")]);
  },
);

scenario(
  "the owner's file can name the label",
  { owner: "labellers", appOnly: "A workflow's token cannot read the owner's repository." },
  async ({ github, issue, model, settle }) => {
    github.createRepository({ owner: "labellers", name: ".github", ...triggers });
    model.script(says("Here."));
    issue.label("bot-task");
    await settle();
    expect(issue.replies()).toEqual([expect.stringContaining("Here.")]);
  },
);

scenario("a text that ends in our key is no command, unless it only quotes one", async ({ issue, model, settle }) => {
  issue.comment("Done.\r\n\r\n/agent help\r\n\r\n<!-- countersign:run-1 -->\r\n");
  await settle();
  // The Action's workflow starts no job for such a text, so the next job answers it.
  const refusal = expect.stringContaining("ends in the hidden key");
  expect(issue.replies()).toEqual(throughAction ? [] : [refusal]);

  model.script(says("Because."));
  issue.comment("/agent why?\n\n> Done.\n>\n> <!-- countersign:run-1 -->");
  await settle();
  expect(issue.replies()).toEqual([refusal, expect.stringContaining("Because.")]);
});
