import { expect } from "vitest";
import { reports, says, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const FILE = ".github/agent.yml";
const RULES = '# Ask first.\npermission:\n  edit:\n    "*": ask\n    "*.lock": deny # generated\n';
const REMEMBERED = `${RULES}    "notes.md": allow\n`;
const options = { files: { [FILE]: RULES, "notes.md": "same\n" }, config: { asks: { park_after: 0 } } };

async function say({ issue, settle }, words) {
  issue.comment(`/agent ${words}`);
  await settle();
  return issue.replies().at(-1);
}

async function allowAlways(scene) {
  scene.model.script(writes("notes.md", "same\n"), says("Nothing changed."));
  await say(scene, "tidy the notes");
  await say(scene, "always");
}

scenario("remember proposes what always allowed, and once merged nobody is asked", options, async (scene) => {
  const { repo, model, settle } = scene;
  expect(await say(scene, "remember")).toContain("nothing to remember");
  await allowAlways(scene);
  expect(await say(scene, "remember")).toContain("opened #2");

  const [pull] = repo.pullRequests();
  expect([pull.branch, pull.base, pull.commits().length]).toEqual(["agent/remember-1", "main", 1]);
  expect(pull.body).toContain("`maintainer` allowed `edit` for `notes.md`");
  expect(pull.file(FILE)).toBe(REMEMBERED);

  pull.merge();
  expect(await say(scene, "remember")).toContain("nothing to add");
  const other = repo.createIssue();
  model.script(writes("notes.md", "new\n"), reports("Rewrite the notes"));
  other.comment("/agent rewrite the notes");
  await settle();
  expect(repo.pullRequests().at(-1).file("notes.md")).toBe("new\n");
});

scenario("remember takes up its own branch again, and nobody else's", options, async (scene) => {
  const { repo, github } = scene;
  await allowAlways(scene);
  const theirs = repo.push({ [FILE]: REMEMBERED, "extra.txt": "x\n" }, { branch: "agent/remember-1" });

  github.failNext("POST /repos/{owner}/{repo}/pulls", 422);
  expect(await say(scene, "remember")).toContain("refused the pull request");
  repo.push({ "later.txt": "x\n" });
  expect(await say(scene, "remember")).toContain("opened #2");
  expect(await say(scene, "remember")).toContain("opened #2");

  expect(repo.pullRequests().map(({ branch }) => branch)).toEqual(["agent/remember-1-2"]);
  expect(repo.branches().filter((name) => name.includes("remember"))).toHaveLength(2);
  expect(repo.commits("agent/remember-1")[0].sha).toBe(theirs);
});

scenario("a refused push or a broken file is explained", options, async (scene) => {
  const { repo } = scene;
  await allowAlways(scene);
  repo.protect("agent/remember-1");
  expect(await say(scene, "remember")).toMatch(/refused the push.*GH006.*"notes.md": allow/s);
  repo.push({ [FILE]: "permissions: ask\n" });
  expect(await say(scene, "remember")).toContain(`${FILE}:1: Unknown key`);
  expect(repo.pullRequests()).toEqual([]);
});
