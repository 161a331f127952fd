import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { calls, runs } from "../../src/demo/model/steps.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();

test("a fork's pull request is asked and cleaned up on events whose jobs have secrets", async () => {
  const { repo, issue, model, job } = workflow({ files: { ".github/agent.yml": "permission: { bash: ask }\n" } });
  const pull = repo.openPullRequest({ fork: true, files: { "a.txt": "a\n" } });
  model.script(runs("touch b.txt"));
  pull.comment("/agent add a file");
  await job();
  expect.soft(pull.reviewComments()).toEqual([]);
  expect.soft(pull.replies()).toContainEqual(expect.stringMatching(/\n\/agent approve \w{8}\n/));

  pull.close();
  const unprivileged = await job({ env: { OPENAI_API_KEY: "" } });
  expect.soft(unprivileged.outputs.summary).toMatch(/state is removed .* next thread that is closed/);
  expect(repo.git("for-each-ref", "refs/agent")).toContain(`sessions/${pull.number}`);

  issue.close();
  expect(await job()).toMatchObject({ exitCode: 0 });
  expect(repo.git("for-each-ref", "refs/agent")).toBe("");
  expect(pull.replies().join("\n")).toContain("Stopped");
});

test("a scheduled job triages each new pull request from a fork, once", async () => {
  const { repo, model, job } = workflow();
  const pull = repo.openPullRequest({ fork: true, files: { "a.txt": "a\n" } });
  const others = [{}, { fork: true, draft: true }].map((more, index) =>
    repo.openPullRequest({ title: "Other", files: { [`${index}.txt`]: "b\n" }, ...more }),
  );
  model.script(calls("report_triage", { summary: "Adds a file.", risk: "low", labels: [] }));
  expect(await job({ event: "schedule" })).toMatchObject({ exitCode: 0, outputs: { outcome: "finished" } });

  pull.push({ "a.txt": "changed\n" });
  expect(await job({ event: "schedule" })).toMatchObject({ exitCode: 0, outputs: { outcome: "skipped" } });
  expect(pull.replies()).toEqual([expect.stringContaining("Adds a file.")]);
  expect(others.flatMap((other) => other.replies())).toEqual([]);
});

test.each(readdirSync("examples"))("%s needs no event that GitHub blocks in public repositories", (name) => {
  expect(Object.keys(parse(readFileSync(`examples/${name}`, "utf8")).on)).not.toContain("pull_request_target");
});
