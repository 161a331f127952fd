import { expect, test } from "vitest";
import { reports, runs } from "../../src/demo/model/steps.ts";
import { useWorkflows } from "../support/workflow.ts";
import { front } from "./front.ts";

const workflow = useWorkflows();
const asking = { files: { ".github/agent.yml": 'permission: { bash: { "touch *": ask } }\n' } };

/** With two asks, the last job checks the first approval again. */
async function approveTwice({ issue, model, job }, env) {
  model.script(runs("touch one.txt"), runs("touch two.txt"), reports("Add two files"));
  const outcomes = [];
  for (const comment of ["/agent add two files", "/agent approve", "/agent approve"]) {
    issue.comment(comment);
    const { outputs } = await job({ env });
    outcomes.push(outputs.outcome === "failed" ? outputs.summary : outputs.outcome);
  }
  expect(outcomes).toEqual(["parked", "parked", "finished"]);
  expect(issue.replies().join()).not.toContain("revoked");
}

test("a server with only the basic routes and a local clone address can ask, resume and push", async () => {
  const setting = workflow(asking);
  const { github, repo } = setting;
  const folder = repo.git("rev-parse", "--absolute-git-dir").trim();
  const { asked, env } = await front(github, {
    missing: /\/(?:graphql|user|events|reactions|0)$|\/users\//,
    revise: (key, value) => (key === "clone_url" ? folder : value),
  });
  await approveTwice(setting, env);

  expect(repo.paths("agent/issue-1")).toEqual(expect.arrayContaining(["one.txt", "two.txt"]));
  // Such a server might accept a thread with no title, so it is asked only for the one that is wanted.
  expect(asked.filter((route) => /^POST .*\/(?:issues|pulls)$/.test(route))).toEqual([
    `POST /repos/${repo.fullName}/pulls`,
  ]);
});

test("an approval holds when its time of change has moved without an edit", async () => {
  const setting = workflow(asking);
  const revise = (key, value) => (key === "updated_at" ? "2099-01-01T00:00:00Z" : value);
  await approveTwice(setting, (await front(setting.github, { revise })).env);
});
