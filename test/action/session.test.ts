import { expect, test } from "vitest";
import { runs, tasks, useJobs } from "./session-support.ts";

const project = await useJobs();

test("a session outlives its job, and follows its work to a pull request", async () => {
  const { repo, job, say, refs, tip } = project();
  const issue = repo.createIssue();
  const pull = repo.openPullRequest({ files: { "a.txt": "a" } });
  const first = await job(say(issue, "/agent one"), { attend: runs((_, lease) => lease.follow(pull.number)) });
  expect(tip(pull)).toBe(tip(issue));

  const second = await job(say(pull, "/agent two"));
  expect(tasks(second)).toEqual(["one", "two"]);
  expect([first.before, second.before]).toEqual([0, first.entries.length]);
  expect(refs()).toEqual(["1", "2"]);
  expect(tip(pull)).toBe(tip(issue));
});
