// Our own pull request after each later push.
import { expect } from "vitest";
import { reports, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const config =
  "verify: ['! grep broken a.txt']\nproof: { repairs: 0 }\nasks: { park_after: 0 }\nrepair: { auto: true }\n";
const project = { files: { "a.txt": "one\n", ".github/agent.yml": config } };
const task = (content, ...report) => [writes("a.txt", `${content}\n`), reports(...report)];

async function say({ model, settle, repo }, thread, text, script = []) {
  model.script(...script);
  thread.comment(`/agent ${text}`);
  await settle();
  return repo.pullRequests()[0];
}

scenario(
  "a follow-up that fixes the checks makes it ready, and undo and redo take it back and forth",
  project,
  async (scene) => {
    const pull = await say(scene, scene.issue, "fix this", task("broken", "Try a first fix", "The first report."));
    const first = {
      title: "Try a first fix",
      draft: true,
      body: expect.stringMatching(/^> \[!WARNING\][\s\S]*The first report/),
    };
    expect(pull).toMatchObject(first);

    await say(scene, pull, "the checks fail", task("fixed", "Fix it properly", "The second report."));
    const { body } = pull;
    expect(pull).toMatchObject({ title: "Fix it properly", draft: false });
    expect(body).toMatch(/^The second report\.\n\n\*\*Verified[\s\S]*Closes #1\. /);
    expect(body).not.toMatch(/first report|checks failed/);

    await say(scene, pull, "undo");
    expect(pull).toMatchObject(first);
    await say(scene, pull, "undo");
    expect(pull).toMatchObject({ draft: true, body: expect.stringContaining("has been undone") });
    expect(pull.body).not.toContain("Closes");

    await say(scene, pull, "redo");
    scene.repo.push({ "b.txt": "theirs\n" }, { branch: pull.branch });
    await say(scene, pull, "redo");
    expect(pull.body).toMatch(/^The second report\.\n\nThis commit is \*\*not verified[\s\S]*Closes #1\. /);
  },
);

scenario("a follow-up that breaks the checks makes it a draft, and what people wrote stays", project, async (scene) => {
  const pull = await say(scene, scene.issue, "fix this", task("fixed", "Fix the file", "The first report."));
  const edited = `Deploy on Monday.\n\n${pull.body.replace("report.", "report.\n\n- [ ] Tell support")}\n\nCloses #9`;
  pull.edit({ title: "A better title", body: edited.replaceAll("\n", "\r\n") });

  await say(scene, scene.issue, "go further", task("broken", "Go further", "The second report."));
  await say(scene, scene.issue, "approve");
  expect(pull).toMatchObject({ title: "A better title", draft: true });
  expect(pull.body).toMatch(
    /^Deploy on Monday\.\n\n> \[!WARNING\][\s\S]*second report[\s\S]*Tell support\n+Closes #9\n/,
  );
  expect(pull.body).not.toMatch(/first report|\*\*Verified/);
});

scenario(
  "partial work stays a draft through a repair, and closes the issue once it is done",
  project,
  async (scene) => {
    const pull = await say(
      scene,
      scene.issue,
      "fix this",
      task("half", "Fix the file", "Half of it.", { status: "partial" }),
    );
    scene.model.script(...task("half, linted", "Fix the file", "Lint is happy.", { commit: "Satisfy the linter" }));
    pull.finishCheck({ name: "lint" });
    await scene.settle();
    expect(pull.commits().map(({ message }) => message.split("\n")[0])).toContain("Satisfy the linter");
    expect(pull).toMatchObject({
      draft: true,
      body: expect.stringMatching(/Half of it[\s\S]*Lint is happy[\s\S]*Part of #1/),
    });

    await say(scene, pull, "finish it", task("whole", "", "All of it."));
    expect(pull).toMatchObject({ title: "Fix the file", draft: false, body: expect.stringContaining("Closes #1.") });
  },
);

scenario("a draft that a person made of it stays one", project, async (scene) => {
  const pull = await say(scene, scene.issue, "fix this", task("fixed", "Fix the file"));
  pull.setDraft(true);
  await say(scene, pull, "more", task("more", "Fix the file", "There is more."));
  expect(pull).toMatchObject({ draft: true, body: expect.stringContaining("There is more.") });
});

scenario("where there are no drafts, the description says what it is", { ...project, drafts: false }, async (scene) => {
  const pull = await say(scene, scene.issue, "fix this", task("fixed", "Fix the file"));
  await say(scene, pull, "more", task("more", "Fix the file", "", { status: "partial" }));
  expect(pull).toMatchObject({ draft: false, body: expect.stringMatching(/^> \[!IMPORTANT\]\n> \*\*Partly done/) });
});

scenario("a person's pull request keeps its title, description and draft state", project, async (scene) => {
  const theirs = { title: "Their work", body: "Their words.", draft: true };
  const pull = scene.repo.openPullRequest({ ...theirs, branch: "agent/theirs", files: { "a.txt": "two\n" } });
  await say(scene, pull, "fix this", task("fixed", "Fix the file"));
  expect(pull.file("a.txt")).toBe("fixed\n");
  expect(pull).toMatchObject(theirs);
});
