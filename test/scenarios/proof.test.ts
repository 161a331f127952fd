import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const CHECK = 'for file in test/*.sh; do sh "$file" || exit 3; done';
const project = (config = {}, files = {}) => ({
  files: {
    ".github/agent.yml": stringify({ verify: [CHECK], proof: { repairs: 0 }, asks: { park_after: 0 }, ...config }),
    ".gitignore": "*.local\n",
    "a.txt": "one\n",
    "test/sound.sh": "! grep broken a.txt\n",
    ...files,
  },
});
const breaks = writes("a.txt", "broken\n");
const fixes = writes("a.txt", "fixed\n");
const boasts = reports("Change the file", "All tests pass.");
const receipt = (thread) => thread.replies().find((reply) => reply.includes("agent/transcripts"));
const asks = (thread) => thread.replies().filter((reply) => reply.includes("although its checks failed?"));
const journalled = (repo, wanted) =>
  published(repo, ".jsonl")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === wanted);

async function request({ issue, settle }, thread = issue) {
  thread.comment("/agent fix this");
  await settle();
  return receipt(thread);
}

scenario("a claim that all tests pass, over a failing tree, is contradicted", project({ proof: {} }), async (scene) => {
  const { repo, model } = scene;
  model.script(breaks, boasts, writes("b.txt", "1\n"), boasts, writes("b.txt", "2\n"), boasts);
  const said = await request(scene);

  const [pull] = repo.pullRequests();
  expect(said).toMatch(/^❌ \*\*The checks failed\.\*\* Pushed/);
  expect(said).toMatch(/after 2 attempts at repair[\s\S]*\| 3 \|[\s\S]*broken[\s\S]*All tests pass/);
  expect(pull.draft).toBe(true);
  expect(pull.commits()[0].message).toMatch(/All tests pass\.\n\n.*`verify` commands failed/);
  expect(pull.body).toMatch(/^> \[!WARNING\]\n> \*\*The checks failed/);
  expect(repo.checkRuns()).toMatchObject([{ name: "Countersign verify", commit: pull.head, conclusion: "failure" }]);
  expect(journalled(repo, "tree.verified").map(({ subject }) => subject)).toEqual([
    "change",
    "base",
    "change",
    "change",
  ]);
});

scenario("a repair goes on from the checkpoint, and is verified again", project({ proof: {} }), async (scene) => {
  const { repo, model } = scene;
  model.script(writes("b.txt", "kept\n"), breaks, boasts, fixes, reports("Fix the file"));
  const said = await request(scene);

  const [pull] = repo.pullRequests();
  expect(JSON.stringify(model.requests[3].messages)).toMatch(/exited with 3[^<]*broken/);
  expect([pull.file("a.txt"), pull.file("b.txt"), pull.draft]).toEqual(["fixed\n", "kept\n", false]);
  const [{ tree }] = journalled(repo, "commit.written");
  const [check] = repo.checkRuns();
  expect(check.conclusion).toBe("success");
  for (const text of [said, pull.body, check.summary]) expect(text).toContain(`checks passed on tree \`${tree}\``);
  expect(said).not.toContain("fails before");
});

scenario(
  "the tree has nothing that is ignored, but what setup makes",
  {
    ...project({
      setup: ["touch installed.local stray.txt"],
      verify: ["ls", "test ! -e b.txt || test -e hack.local", "echo reached"],
    }),
    drafts: false,
  },
  async (scene) => {
    scene.model.script(runs(`node -e 'for (const f of ["hack.local", "b.txt"]) fs.writeFileSync(f, "x")'`), boasts);
    await request(scene);

    const [{ checks }] = journalled(scene.repo, "tree.verified");
    expect(checks.map(({ exitCode }) => exitCode)).toEqual([0, 0, 1, 0]);
    expect(checks[1].output.trim().split("\n")).toEqual(["a.txt", "b.txt", "installed.local", "stray.txt", "test"]);
    expect(scene.repo.pullRequests()[0]).toMatchObject({
      draft: false,
      body: expect.stringMatching(/^> \[!WARNING\]/),
    });
  },
);

scenario("a failing push to an existing branch waits for an approval", project(), async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "a.txt": "two\n" } });
  scene.model.script(breaks, boasts);
  await request(scene, pull);
  expect(asks(pull)[0]).toMatch(/broken\n\[It exited with 3/);
  expect(pull.file("a.txt")).toBe("two\n");

  pull.comment("/agent approve");
  await scene.settle();
  expect(pull.file("a.txt")).toBe("broken\n");
  expect(receipt(pull)).toMatch(/^❌ \*\*The checks failed/);
  expect(journalled(scene.repo, "run.parked")).toHaveLength(1);
  expect(journalled(scene.repo, "tree.verified").map(({ subject }) => subject)).toEqual(["change", "base"]);
});

scenario("a failing push that is denied is kept as a patch", project(), async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "a.txt": "two\n" } });
  scene.model.script(breaks, boasts);
  await request(scene, pull);
  pull.comment("/agent deny");
  await scene.settle();

  expect(pull.file("a.txt")).toBe("two\n");
  expect(scene.repo.pullRequests()).toHaveLength(1);
  expect(keptPatch(scene.repo)).toContain("+broken");
  expect(receipt(pull)).toMatch(/^❌ \*\*The checks failed\.\*\* Nothing was pushed/);
});

scenario("no pass is claimed for a commit that went on top of newer ones", project(), async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "a.txt": "two\n" } });
  scene.model.script(fixes, () => {
    scene.repo.push({ "test/late.sh": "false\n" }, { branch: pull.branch });
    return boasts;
  });
  const said = await request(scene, pull);

  const [check] = scene.repo.checkRuns();
  expect(check.conclusion).toBe("neutral");
  for (const text of [said, check.summary]) {
    expect(text).toMatch(/not verified\*\*\. It went on top of newer commits/);
    expect(text).not.toMatch(/passed|✅/);
  }
});

scenario("a new test that catches the fault fails before and passes after", project(), async (scene) => {
  scene.model.script(fixes, writes("test/new.sh", "grep fixed a.txt\n"), boasts);
  expect(await request(scene)).toContain("fails before, passes after");
  const exitCodes = journalled(scene.repo, "tree.verified").map(({ checks }) => checks[0].exitCode);
  expect(exitCodes).toEqual([0, 0, 0, 3]);
});

scenario("a new test that hangs on the old code does not hold the fix back", project(), async (scene) => {
  scene.model.script(fixes, writes("test/new.sh", "grep fixed a.txt || sleep 3600\n"), boasts);
  const said = await request(scene);
  expect(said).toContain("**Verified.**");
  expect(said).not.toContain("fails before");
});

scenario(
  "a fork's patch is verified, with setup on that tree alone",
  project(
    { setup: ["cat package.json >> seen.local"], verify: ["cat seen.local a.txt"] },
    { "package.json": "ours\n" },
  ),
  async (scene) => {
    const pull = scene.repo.openPullRequest({ fork: true, files: { "package.json": "theirs\n" } });
    scene.model.script(fixes, boasts);
    expect(await request(scene, pull)).toContain("**Verified.**");
    expect(journalled(scene.repo, "tree.verified")[0].checks.at(-1).output).toBe("theirs\nfixed\n");
  },
);

scenario("a merge of the base is verified as merged", project(), async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "a.txt": "two\n" } });
  scene.repo.push({ "test/late.sh": "echo from the base\n" });
  scene.model.script(calls("merge_base", {}), reports("Merge main"));
  expect(await request(scene, pull)).toContain("**Verified.**");
  expect(journalled(scene.repo, "tree.verified")[0].checks[0].output).toContain("from the base");
});

scenario("stop ends a check that hangs", async ({ repo, issue, model, settle, until }) => {
  const folder = await mkdtemp(join(tmpdir(), "proof-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  repo.push(project({ verify: [`touch ${folder}/started; sleep 600`] }).files);
  model.script(fixes, boasts);
  issue.comment("/agent fix this");
  await until(() => existsSync(join(folder, "started")));
  issue.comment("/agent stop");
  await settle();

  expect(receipt(issue)).toMatch(/Stopped[\s\S]*not verified/);
  expect(repo.pullRequests()).toEqual([]);
});

scenario("without verify, a change is called not verified", { files: { "a.txt": "one\n" } }, async (scene) => {
  scene.model.script(fixes, boasts);
  expect(await request(scene)).toContain("not verified");
  const [pull] = scene.repo.pullRequests();
  expect(pull.body).toContain("not verified");
  expect(scene.repo.checkRuns()).toEqual([]);
});

const COLOURED = String.raw`printf '\033[31mFAIL\033[0m one\r\n50%%\r100%%\0\n'; exit 1`;

for (const key of ["setup", "verify"]) {
  scenario(
    `what ${key} wrote for a terminal is plain text in the receipt`,
    project({ [key]: [COLOURED] }),
    async (scene) => {
      scene.model.script(fixes, boasts);
      expect(await request(scene)).toContain("\nFAIL one\n50%\n100%\n```");
    },
  );
}
