import { expect } from "vitest";
import { APP_PERMISSIONS } from "../../src/demo/github/repositories.ts";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { keptPatch } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const done = reports("Change the file");
const lines = (first, last = "9") => `${first}\n2\n3\n4\n5\n6\n7\n8\n${last}\n`;

async function say({ settle }, thread, words) {
  thread.comment(`/agent ${words}`);
  await settle();
}

const crlf = { files: { "a.cs": "one\r\ntwo\r\n", "b.cs": "b\r\n" } };
scenario("an edit to a file that git converts is pushed", crlf, async (scene) => {
  scene.repo.push({ ".gitattributes": "*.cs text\n" });
  scene.model.script(runs("sed -i s/one/ONE/ a.cs"), done);
  await say(scene, scene.issue, "fix this");
  const [pull] = scene.repo.pullRequests();
  expect([pull.file("a.cs"), pull.file("b.cs")]).toEqual(["ONE\ntwo\n", "b\r\n"]);
});

const asking = policy({ permission: { bash: { "touch *": "ask" } } });

/** Parks a run that has edited the first line of `a.txt`, and has the author replace their commit meanwhile. */
async function forcePushed(scene, before, after) {
  const { repo, model } = scene;
  const pull = repo.openPullRequest({ files: before });
  model.script(runs("sed -i 1s/.*/ours/ a.txt"), runs("touch a.txt"), done);
  await say(scene, pull, "fix this");
  repo.git("update-ref", `refs/heads/${pull.branch}`, "main");
  const head = pull.push(after);
  await say(scene, pull, "approve");
  expect(pull.head).toBe(head);
  return pull;
}

scenario("a file that was force-pushed away does not come back with a side branch", asking, async (scene) => {
  const before = { "a.txt": lines("first"), "password.txt": "hunter22\n" };
  const pull = await forcePushed(scene, before, { "a.txt": lines("theirs") });
  const side = scene.repo.pullRequests()[1];
  expect([side.base, side.file("a.txt")]).toEqual([pull.branch, lines("ours")]);
  expect(side.commits()).toHaveLength(1);
  expect(scene.repo.git("log", "-p", "--branches", "--", "password.txt")).toBe("");
});

scenario("nor does a line, in the very file that conflicts", asking, async (scene) => {
  await forcePushed(scene, { "a.txt": lines("first", "hunter22") }, { "a.txt": lines("theirs") });
  expect(scene.repo.pullRequests()).toHaveLength(1);
  expect(keptPatch(scene.repo)).toContain("+ours");
  expect(keptPatch(scene.repo)).not.toContain("hunter22");
});

const workflow = { files: { ".github/workflows/ci.yml": "on: push\n" } };
for (const sign of [false, true]) {
  const files = { ...workflow.files, ".github/agent.yml": `commit: { sign: ${sign} }` };
  scenario(`a new branch goes on the tip when main changes a workflow (signed: ${sign})`, { files }, async (scene) => {
    const { repo, issue, model } = scene;
    model.script(writes("a.txt", "a\n"), () => {
      repo.push({ ".github/workflows/ci.yml": "on: pull_request\n" });
      return done;
    });
    await say(scene, issue, "add a file");
    expect(repo.pullRequests()[0].commits()).toMatchObject([{ parents: [repo.commits()[0].sha] }]);
    expect(repo.pullRequests()[0].file("a.txt")).toBe("a\n");
  });
}

const permitted = { ...policy({}), owner: "trusting", permissions: { ...APP_PERMISSIONS, workflows: "write" } };
scenario("with the permission, an approved workflow is pushed", permitted, async (scene) => {
  scene.model.script(writes(".github/workflows/ci.yml", "on: push\n"), done);
  await say(scene, scene.issue, "add CI");
  expect(askIds(scene.issue.replies())).toHaveLength(1);
  await say(scene, scene.issue, "approve");
  expect(scene.repo.pullRequests()[0].file(".github/workflows/ci.yml")).toBe("on: push\n");
});

scenario("beside a branch named agent, ours have other names", asking, async (scene) => {
  const { repo, issue, model, settle } = scene;
  repo.push({ "theirs.txt": "x\n" }, { branch: "agent" });
  repo.push({ "theirs.txt": "x\n" }, { branch: "agent-issue-1/notes" });
  model.script(runs("touch a.txt"), done);
  await say(scene, issue, "add a file");
  await say(scene, issue, "always");
  await say(scene, issue, "remember");
  expect(repo.branches()).toEqual(expect.arrayContaining(["agent-issue-1-2", "agent-remember-1", "agent-transcripts"]));
  expect(issue.replies()[0]).toContain("/blob/agent-transcripts/");

  const [pull] = repo.pullRequests();
  model.script(writes("b.txt", "b\n"), done);
  pull.review({ state: "CHANGES_REQUESTED", body: "One more." });
  await settle();
  expect(pull.file("b.txt")).toBe("b\n");
});
