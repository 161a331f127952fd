import { expect, test } from "vitest";
import { reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { openWorld } from "./world.ts";

/** Crashes a request once, at the first point whose name begins so, with these steps as its script. */
async function crashAt(name, steps, alterReply) {
  const world = await openWorld({ "README.md": "Hello\n" }, alterReply);
  world.model.script(...steps);
  const issue = world.repo.createIssue();
  const points = await world.pointsOf(issue, "/agent fix this");
  points.find((point) => point.name.startsWith(name)).rewind();
  return { ...world, issue };
}

test("a pull request that is closed while its worker is down is not opened again", async () => {
  const { repo, issue, work } = await crashAt("POST /pulls", [writes("a.txt", "a\n"), reports("Add a file")]);
  repo.pullRequests()[0].close();
  await work(issue);
  expect(repo.pullRequests()).toHaveLength(1);
  expect(issue.replies()).toEqual([expect.stringContaining("opened #2")]);
});

test("a reply that was cut off does not become the report", async () => {
  const cutOff = (reply) => (reply.parts[0].text === "First I wi" ? { ...reply, finish: "length" } : reply);
  const { model, issue, work } = await crashAt("step", [says("First I wi"), says("All is well.")], cutOff);
  model.script(says("All is well."));
  await work(issue);
  expect(issue.replies()).toEqual([expect.stringContaining("All is well.")]);
});

test("the calls of a reply that a content filter stopped are not run", async () => {
  const filter = (reply) => ({ ...reply, finish: "content-filter" });
  const { issue, work } = await crashAt("step", [runs("touch a.txt")], filter);
  await work(issue);
  expect(issue.replies()).toEqual([expect.stringMatching(/Failed[\s\S]*content filter/)]);
  expect(issue.replies()[0]).not.toContain("touch");
});

test("a run that is stopped while its worker is down still names the call that was under way", async () => {
  const { issue, work, person } = await crashAt("process.run", [runs("touch a.txt"), reports("Add a file")]);
  person(() => issue.comment("/agent stop"));
  await work(issue);
  expect(issue.replies()).toEqual([expect.stringMatching(/Stopped[\s\S]*`touch a.txt` was cut off/)]);
});
