import { expect } from "vitest";
import { stringify } from "yaml";
import { hangs, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { askIds } from "../support/asks.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;
const policy = {
  permission: { edit: { "locked/**": "deny", "migrations/**": "ask" } },
  publish: { max_files: 5 },
  asks: { park_after: 0 },
};
const files = {
  ".github/agent.yml": stringify(policy),
  "a.txt": "one\n",
  "config.js": "port = 80\n",
  "locked/b.txt": "one\n",
  "migrations/1.sql": "one\n",
};
const done = reports("Change the files");
const sed = (...paths) => runs(`sed -i s/one/two/ ${paths.join(" ")}`);
const objections = ({ messages }) => messages.findLast(({ text }) => text.includes('published="no"'))?.text;

async function say({ settle }, thread, words) {
  thread.comment(`/agent ${words}`);
  await settle();
}

scenario("half of a rename is never pushed, and the next comment starts from the work", { files }, async (scene) => {
  const { repo, model } = scene;
  const pull = repo.openPullRequest({ files: { "c.txt": "c\n" } });
  const { head } = pull;
  const secrets = `port = 80\ntoken = ${TOKEN}\npassword = hunter22\n`;
  model.script(runs("rm config.js"), writes("settings.js", secrets), sed("a.txt"), done, done);
  await say(scene, pull, "rename config.js");

  expect(objections(model.requests.at(-1))).toContain('"settings.js": It adds what looks like a secret, on line 2.');
  expect(pull.head).toBe(head);
  expect(pull.replies()[0]).toMatch(/not pushed[\s\S]*whole or not at all[\s\S]*settings\.js.*secret/i);
  expect(keptPatch(repo)).toContain("+two");

  // A question in between does not lose the work.
  model.script(reports("", "It holds a token.", { status: "answered" }));
  await say(scene, pull, "why not?");
  model.script(runs("sed -i 2,3d settings.js"), done);
  await say(scene, pull, "leave the credentials out");

  expect(["config.js", "settings.js", "a.txt"].map((path) => pull.file(path))).toEqual([
    undefined,
    "port = 80\n",
    "two\n",
  ]);
  expect(repo.commits(`${head}..${pull.head}`)).toHaveLength(1);
  for (const secret of [TOKEN, "hunter22"]) expect(published(repo, "") + pull.replies()).not.toContain(secret);
});

scenario(
  "the model mends a denied edit before anyone is asked about the rest, and then a denied ask",
  { files },
  async (scene) => {
    const { repo, issue, model } = scene;
    model.script(sed("a.txt", "locked/b.txt", "migrations/1.sql"), done, runs("git restore locked"), done);
    await say(scene, issue, "fix this");
    expect(objections(model.requests[2])).toContain('"locked/b.txt": Editing it is denied');
    expect(objections(model.requests[2])).not.toContain("migrations");
    expect(askIds(issue.replies())).toHaveLength(1);

    model.script(runs("git restore migrations"), done);
    await say(scene, issue, "deny: no migration");
    expect(objections(model.requests[4])).toContain('"migrations/1.sql": Denied by maintainer: no migration');
    expect(repo.git("diff", "--name-only", "main", repo.pullRequests()[0].head)).toBe("a.txt\n");
    expect(issue.replies()[0]).not.toContain("Not published");
  },
);

scenario("a fix beside an unignored node_modules is pushed once the model has cleaned up", { files }, async (scene) => {
  const { repo, issue, model } = scene;
  const install = runs("mkdir node_modules && cd node_modules && touch 1 2 3 4 5 6");
  model.script(sed("a.txt"), install, done, writes(".gitignore", "node_modules\n"), done);
  await say(scene, issue, "fix this");
  expect(objections(model.requests[3])).toMatch(/touches 7 files.*node_modules\/ \(6\)/);
  expect(repo.git("diff", "--name-only", "main", repo.pullRequests()[0].head)).toBe(".gitignore\na.txt\n");
  expect(published(repo, ".md")).toContain("+two");
});

scenario("work that is stopped while it is mended is kept, until a reset", { files }, async (scene) => {
  const { repo, issue, model, until } = scene;
  model.script(sed("a.txt"), runs("touch 1 2 3 4 5 6"), done, hangs());
  issue.comment("/agent fix this");
  await until(() => model.requests.length === 4);
  await say(scene, issue, "stop");

  model.script(runs("cat a.txt"), done, done);
  await say(scene, issue, "how about now?");
  expect(model.requests[5].lastMessage).toContain("two");
  expect(repo.pullRequests()).toEqual([]);

  await say(scene, issue, "reset");
  model.script(writes("new.txt", "new\n"), done);
  await say(scene, issue, "add a file");
  expect(repo.git("diff", "--name-only", "main", repo.pullRequests()[0].head)).toBe("new.txt\n");
});

scenario("placeholder keys are published", { files }, async (scene) => {
  const example = `AKIAIOSFODNN7EXAMPLE\nghp_${"x".repeat(36)}\nxoxb-your-token-here\n`;
  scene.model.script(writes("keys.md", example), done);
  await say(scene, scene.issue, "document the keys");
  expect(scene.repo.pullRequests()[0].file("keys.md")).toBe(example);
});

scenario("a workflow that GitHub would refuse is refused before anyone is asked", { files }, async (scene) => {
  const { repo, issue, model } = scene;
  const around = runs(
    `node -e 'fs.mkdirSync(".github/workflows"); fs.writeFileSync(".github/workflows/ci.yml", "on: push")'`,
  );
  model.script(writes(".github/workflows/ci.yml", "on: push\n"), around, done, done);
  await say(scene, issue, "add CI");
  expect(model.requests[1].lastMessage).toContain("workflows permission");
  expect(objections(model.requests[3])).toContain("workflows permission");
  expect(issue.replies()).toEqual([expect.stringContaining("workflows permission")]);
  expect(repo.pullRequests()).toEqual([]);
});
