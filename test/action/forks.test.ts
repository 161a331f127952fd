import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { runs } from "../../src/demo/model/steps.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();

test("a fork's pull request is asked and cleaned up on events whose jobs have secrets", async () => {
  const { repo, model, job, payload } = workflow({ files: { ".github/agent.yml": "permission: { bash: ask }\n" } });
  const pull = repo.openPullRequest({ fork: true, files: { "a.txt": "a\n" } });
  model.script(runs("touch b.txt"));
  pull.comment("/agent add a file");
  await job();
  expect.soft(pull.reviewComments()).toEqual([]);
  expect.soft(pull.replies()).toContainEqual(expect.stringMatching(/\n\/agent approve \w{8}\n/));

  pull.close();
  const closed = payload();
  const unprivileged = await job({ env: { OPENAI_API_KEY: "" } });
  expect.soft(unprivileged.outputs.summary).toMatch(/state.*pull_request_target/);

  const { on } = parse(readFileSync("examples/comments.yml", "utf8"));
  const events = Object.keys(on).filter((name) => name.startsWith("pull") && on[name].types.includes("closed"));
  expect(events).toEqual(["pull_request_target"]);
  expect(await job({ event: events[0], payload: closed })).toMatchObject({ outputs: { outcome: "cancelled" } });
  expect(repo.git("for-each-ref", "refs/agent")).toBe("");
});
