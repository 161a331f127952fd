import { expect } from "vitest";
import { reports, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const options = { files: { "a.txt": "a\n" } };

async function say({ issue, settle }, words) {
  issue.comment(`/agent ${words}`);
  await settle();
  return issue.replies().at(-1);
}

async function add(scene, path) {
  scene.model.script(writes(path, "new\n"), reports(`Add ${path}`));
  await say(scene, `add ${path}`);
  return scene.repo.pullRequests()[0];
}

scenario("undo and redo add commits, as a stack that a new task's push cuts off", options, async (scene) => {
  const { repo, model } = scene;
  expect(await say(scene, "undo")).toContain("nothing to undo");
  const first = (await add(scene, "one")).head;
  const pull = await add(scene, "two");
  const theirs = pull.push({ theirs: "x\n" });
  const files = () => repo.paths(pull.branch).join(" ");

  await say(scene, "undo");
  expect(files()).toBe("a.txt one theirs");
  expect(await say(scene, "undo")).toContain(`I have undone ${first} on \`agent/issue-1\`, with ${pull.head}.`);
  expect(files()).toBe("a.txt theirs");
  expect(repo.commits(pull.branch)[0].message).toMatch(/This reverts commit \w{40}\.\n\nCo-authored-by: maintainer/);
  expect(await say(scene, "undo")).toContain("nothing to undo");
  expect(await say(scene, "redo")).toContain(`I have redone ${first}`);
  expect(files()).toBe("a.txt one theirs");
  expect(repo.commits(`${theirs}..${pull.branch}`)).toHaveLength(3);

  await add(scene, "three");
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/two\\" are no longer on the branch.*are on the branch again/);
  expect(await say(scene, "redo")).toContain("nothing to redo");
  expect(repo.commits()).toHaveLength(1);

  const transcript = repo.paths("agent/transcripts").find((path) => path.endsWith(".md"));
  expect(repo.file(transcript, "agent/transcripts")).toMatch(/Changed 1 file.*`\w+` added\n\n```diff\n@@ -0,0 \+1 @@/s);
});

scenario("an undo is not done twice when its push seems to fail, or its reply does", options, async (scene) => {
  await add(scene, "one");
  const pull = await add(scene, "two");
  scene.github.failNext("git push", 502, { afterWrite: true });
  // No client repeats after this status, so the whole request is taken up again.
  scene.github.failNext("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", 400);
  scene.issue.comment("/agent undo");
  await scene.until(() => scene.issue.replies().at(-1).includes("I have undone"));
  expect(scene.repo.paths(pull.branch)).toEqual(["a.txt", "one"]);
  expect(pull.commits()).toHaveLength(3);
});

scenario("whatever prevents an undo is explained, and changes nothing", options, async (scene) => {
  const { repo } = scene;
  await add(scene, "one");
  const pull = await add(scene, "two");

  pull.push({ two: "edited\n" });
  expect(await say(scene, "undo")).toContain("conflicts with the branch in two");
  const head = pull.push({ two: null });
  expect(await say(scene, "undo")).toContain("already, so I added no commit");

  repo.push({ ".github/agent.yml": "permission:\n  edit:\n    one: deny\n" });
  expect(await say(scene, "undo")).toContain("deny editing one");
  repo.push({ ".github/agent.yml": null });
  repo.protect(pull.branch);
  expect(await say(scene, "undo")).toContain("GitHub refused the push");
  expect(pull.head).toBe(head);

  pull.merge();
  expect(await say(scene, "undo")).toContain("merged or closed");
  expect(repo.file("one")).toBe("new\n");
});
