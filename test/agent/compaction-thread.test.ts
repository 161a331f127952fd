import { expect } from "vitest";
import { says, withUsage } from "../../src/demo/model/steps.ts";
import { isSummariser, LOG, pages } from "../support/compaction.ts";
import { published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const small = (settings = {}) => ({
  config: {
    models: {
      "openai-compatible/scripted": { context_window: 12_000 },
      "openai-compatible/tiny": { context_window: 4_000 },
    },
  },
  files: { "log.txt": LOG, ".github/agent.yml": JSON.stringify({ compaction: { prune: false }, ...settings }) },
});

scenario("requests outlive their context, which the next request quotes again", small(), async (scene) => {
  const { repo, issue, model, settle } = scene;
  const [first, ...rest] = pages(40);
  model.always((request) => (isSummariser(request) ? says("The log is being read.") : undefined));
  const interrupted = async () => {
    issue.comment("/agent and count  its lines");
    await scene.github.webhooks.drained();
    return first;
  };
  model.script(interrupted, ...rest, says("Read and counted."));
  issue.comment(`Some background. ${"It goes on. ".repeat(600)}`);
  issue.comment("/agent read  the log");
  await settle();

  const last = model.requests.at(-1).text;
  expect(last).toMatch(/<request>\nread {2}the log\n<\/request>[\s\S]*and count {2}its lines[\s\S]*is being read/);
  expect(last).not.toContain("Some background.");
  expect(model.requests.find(isSummariser).text).toContain("Some background.");
  expect(published(repo, ".md")).toContain("The log is being read.");

  model.script(says("Hello."));
  issue.comment("/agent say hello");
  await settle();
  expect(model.requests.at(-1).lastMessage).toContain("Some background.");
});

scenario(
  "a run that parks between two passes of a summary finishes once its budget is raised",
  small({
    budget: { tokens: 500_000 },
    permission: { budget: "ask" },
    asks: { park_after: 0 },
    agent: { compaction: { model: "openai-compatible/tiny" } },
  }),
  async ({ issue, model, settle }) => {
    const costly = [withUsage(says("A start."), { input: 500_000, output: 1 })];
    model.always((request) => (isSummariser(request) ? (costly.shift() ?? says("All of it.")) : undefined));
    model.script(...pages(30), says("Read it."));
    issue.comment("/agent read the log");
    await settle();
    expect(issue.replies()[0]).toContain("Waiting for an answer");
    expect(model.requests.filter(isSummariser)).toHaveLength(1);

    issue.comment("/agent approve");
    await settle();
    expect(model.requests.filter(isSummariser)[1].text).toContain("entry 20 of");
    expect(model.requests.at(-1).text).toMatch(/read the log[\s\S]*All of it\./);
    expect(issue.replies().join()).toContain("Read it.");
  },
);
