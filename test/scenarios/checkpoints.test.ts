import { expect } from "vitest";
import { stringify } from "yaml";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { keptPatch } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const policy = { permission: { bash: { "deploy*": "ask" } }, asks: { park_after: 0 } };
const files = { ".github/agent.yml": stringify(policy), ".gitignore": "lib/\n*.log\n", "a.txt": "one\n" };
const done = reports("Change the files");
const BUILD = "mkdir build; truncate -s 70M build/app";

async function say({ settle }, thread, words) {
  thread.comment(`/agent ${words}`);
  await settle();
}

scenario(
  "the stash and an ignored file outlast a park, and the receipt names what stays behind",
  { files },
  async (scene) => {
    const { repo, model } = scene;
    const pull = repo.openPullRequest({ files: { "c.txt": "c\n" } });
    model.script(writes("src/lib/util.ts", "util\n"), runs("echo two > a.txt; git stash"), runs("deploy"));
    await say(scene, pull, "change it");
    expect(model.requests[1].lastMessage).toContain("src/lib/util.ts will not be published. Git ignores it.");

    model.script(runs("git stash pop; cp src/lib/util.ts fixture.log; git add -f fixture.log"), done);
    await say(scene, pull, "approve");
    expect([pull.file("a.txt"), pull.file("fixture.log")]).toEqual(["two\n", "util\n"]);
    expect(pull.replies().join("\n")).toMatch(/Left behind\*\*\s+- `src\/lib\/util.ts`: Git ignores it\.\n\n/);
  },
);

scenario("a large build does not fail the run, and the fix beside it is never lost", { files }, async (scene) => {
  const { repo, model } = scene;
  const pull = repo.openPullRequest({ files: { "c.txt": "c\n" } });
  model.script(runs(`echo two > a.txt; ${BUILD}`), runs("true"), runs("rm -r build"), done);
  await say(scene, pull, "change it");
  expect(model.requests[2].lastMessage).toContain("lacks build/, so the change is not whole. It is too large");
  expect(pull.file("a.txt")).toBe("two\n");

  model.script(runs(`echo three > a.txt; ${BUILD}`), done, done);
  await say(scene, pull, "change it again");
  expect(pull.file("a.txt")).toBe("two\n");
  expect(pull.replies().at(-1)).toContain("build/");
  expect(keptPatch(repo)).toContain("+three");
});
