import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { calls, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const project = (config = "") => ({ files: { "a.txt": "one\n", ".github/agent.yml": config } });
const fixes = writes("a.txt", "fixed\n");
const CHATTER = "Perfect! All tests pass now. Here's a summary:\n\n## Changes\n- One file";

async function request({ issue, settle, repo }, text = "fix this") {
  issue.comment(`/agent ${text}`);
  await settle();
  return repo.pullRequests()[0];
}

scenario("a model that changed files and only chats is asked for its report", project(), async (scene) => {
  scene.model.script(fixes, says(CHATTER), reports("Correct the file", "It was wrong."));
  const pull = await request(scene);
  expect(scene.model.requests[2].lastMessage).toContain("report_task");
  expect(pull).toMatchObject({ title: "Correct the file", draft: false });
  expect(pull.commits()[0].message).toMatch(/^Correct the file\n\nIt was wrong\.\n\nTranscript/);
});

scenario("it is asked once, and its chatter is neither a title nor a commit message", project(), async (scene) => {
  scene.model.script(fixes, says(CHATTER), says("As I said."));
  const pull = await request(scene);
  expect(pull).toMatchObject({ title: "Fix the greeting", draft: true, body: expect.stringContaining("One file") });
  expect(pull.commits()[0].message).toMatch(
    /^Fix the greeting\n\nThis does only part of what was asked\.\n\nTranscript/,
  );
});

scenario("work is not lost for want of a step in which to report", project("budget: { steps: 2 }"), async (scene) => {
  scene.model.script(fixes, says("I changed it."));
  expect(await request(scene)).toMatchObject({ draft: true });
});

scenario("a report beside a call that failed does not stand", project(), async (scene) => {
  const gaveUp = reports("", "The tests fail.", { status: "blocked" });
  scene.model.script(
    together(fixes, runs("false"), reports("Fix it", "The tests pass.")),
    together(runs("true"), gaveUp),
  );
  expect(await request(scene)).toBeUndefined();
  expect(scene.issue.replies()[0]).toMatch(/Blocked[\s\S]*The tests fail[\s\S]*\/agent retry/);
});

scenario(
  "nothing in partial work closes the issue, whoever wrote it",
  project('commit: { template: "{subject}\\n\\n{body}\\n\\nFixes #{number}" }'),
  async (scene) => {
    const report = "This fixes #1.\n\n```\nresolves #1\n```";
    const more = { status: "partial", commit: "Begin, closes #1\n\nFixed: #1" };
    scene.model.script(fixes, runs("echo closes '#1' # closes #1"), reports("Half of it, fixes #1", report, more));
    const pull = await request(scene);
    expect(pull.body).toContain("Part of #1.");
    const everything = [pull.title, pull.body, pull.commits()[0].message].join("\n");
    expect(everything).not.toMatch(/\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? #1/i);
  },
);

scenario(
  "a blocked task is neither verified nor asked about, and retry carries on",
  project("verify: ['false']"),
  async (scene) => {
    scene.model.script(fixes, reports("", "No key.", { status: "blocked" }));
    await request(scene);
    expect(scene.issue.replies()).toHaveLength(1);
    expect(published(scene.repo, ".jsonl")).not.toContain("tree.verified");
    expect(keptPatch(scene.repo)).toContain("+fixed");

    scene.repo.push({ ".github/agent.yml": "" });
    scene.model.script(reports("Correct the file"));
    expect((await request(scene, "retry")).file("a.txt")).toBe("fixed\n");
  },
);

scenario("an answer on a fork's pull request suggests nothing", project(), async ({ repo, model, settle }) => {
  const pull = repo.openPullRequest({ fork: true, files: { "a.txt": "two\n" } });
  model.script(fixes, reports("", "It would work.", { status: "answered" }));
  pull.comment("/agent would it work?");
  await settle();
  expect(pull.replies()).toEqual([expect.stringMatching(/^💬 \*\*Answered\.\*\* Nothing was pushed/)]);
  expect(pull.replies()[0]).not.toContain("suggestions");
});

const toolless = "agent: { chat: { mode: primary, permission: { '*': deny } } }\ndefault_agent: chat";
scenario("an agent that may use no tool is offered none", project(toolless), async (scene) => {
  scene.model.script(says("Hello."));
  await request(scene);
  expect(scene.model.requests[0].toolNames).toEqual([]);
});

scenario("a subagent and a planner are not offered the report", project("asks: { park_after: 0 }"), async (scene) => {
  const task = calls("task", { description: "Look", prompt: "Look", subagent_type: "general" });
  scene.model.script(task, says("Seen."), says("Nothing to do."), says("1. Wait"));
  await request(scene);
  await request(scene, "plan it");
  expect(scene.model.requests.map(({ toolNames }) => toolNames.includes("report_task"))).toEqual([
    true,
    false,
    true,
    true,
  ]);
  expect(scene.model.requests[3].text).toMatch(/no longer use these tools:(\n- \w+)*\n- report_task/);
});

scenario(
  "a command that was refused its connection is no success, whatever it exits with",
  { ...project("permission: { network: deny }"), config: { egress: { private: ["127.0.0.2"] } } },
  async (scene) => {
    const site = createServer((_, response) => response.end()).listen(0, "127.0.0.2");
    onTestFinished(() => void site.close());
    await once(site, "listening");
    scene.model.script(
      runs(`git ls-remote http://127.0.0.2:${site.address().port}/ 2>&1 | tail`),
      says("It was refused."),
    );
    await request(scene);
    expect(scene.issue.replies()[0]).toMatch(/tail` \| connection refused \|/);
    expect(published(scene.repo, ".md")).toMatch(/⊘ <b>bash<\/b>.* · denied/);
  },
);
