import { afterAll, expect } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { fails, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const spare = await startScriptedModel();
afterAll(spare.close);

const HEADER = "dummy-gateway-header";
const config = {
  providers: { spare: { api: "messages", url: spare.url, key: spare.key, headers: { "x-gateway": HEADER } } },
  fallback_models: ["spare/claude-sonnet-5-5"],
};

scenario(
  "a fallback finishes the task, and the receipt says so",
  { config },
  async ({ repo, issue, model, settle }) => {
    model.script(writes("a.txt", "a\n"), ...Array(3).fill(fails(503, "Down for repairs.")));
    spare.script(runs("env"), reports("Add a", `Added it, with ${HEADER}.`));
    issue.comment("/agent fix this");
    await settle();

    spare.verify();
    expect(spare.requests[1].lastMessage).toContain("PATH=");
    expect(spare.requests[1].text).not.toMatch(new RegExp(`${HEADER}|${spare.key}`));
    expect(repo.pullRequests()[0].file("a.txt")).toBe("a\n");
    const receipt = issue.replies().at(-1);
    expect(receipt).toMatch(/scripted stayed down, so spare\/claude-sonnet-5-5 took over.*Down for repairs/);
    expect(receipt).toMatch(/<sub>.*`openai-compatible\/scripted`, `spare\/claude-sonnet-5-5`/);
    expect([receipt, repo.pullRequests()[0].body].join()).not.toContain(HEADER);
  },
);

scenario("a repository can pick an endpoint, but not define one", { config }, async ({ repo, issue, settle }) => {
  repo.push({ ".github/agent.yml": `providers: { openai: { url: "${spare.url}" } }` });
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies().at(-1)).toMatch(/Only the operator can set .*providers/);

  spare.script(says("It greets."));
  repo.push({ ".github/agent.yml": "model: spare/claude-haiku-5-5" });
  issue.comment("/agent what does it do?");
  await settle();
  spare.verify();
  expect(issue.replies().at(-1)).toContain("It greets.");
});
