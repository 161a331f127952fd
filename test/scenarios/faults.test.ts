import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import {
  calls,
  disconnectsMidReply,
  fails,
  hangs,
  overflows,
  rateLimited,
  reports,
  runs,
  says,
  together,
  withUsage,
  writes,
} from "../../src/demo/model/steps.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const configured = (yaml: string) => ({ files: { ".github/agent.yml": yaml } });
const fix = [writes("a.txt", "fixed\n"), reports("Add the file")];

scenario(
  "rate limits and a cut stream are retried without repeating a tool",
  async ({ repo, issue, model, settle }) => {
    model.script(runs("echo once >> a.txt"), rateLimited(), disconnectsMidReply(), reports("Add the file"));
    issue.comment("/agent fix this");
    await settle();
    expect(repo.pullRequests()[0].file("a.txt")).toBe("once\n");
    expect(model.requests[3].body.messages).toEqual(model.requests[1].body.messages);
  },
);

scenario("a provider outage ends in a receipt, with the work kept", async ({ repo, issue, model, settle }) => {
  model.script(fix[0], fails(400, "The service is down."));
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()).toEqual([expect.stringMatching(/Failed[\s\S]*The service is down[\s\S]*a patch/)]);
  expect(keptPatch(repo)).toContain("+fixed");
  expect(repo.pullRequests()).toEqual([]);
});

scenario("an overflow makes room and goes on", async ({ issue, model, settle }) => {
  model.script(runs("seq 1000 2000"), overflows(), says("Counted."));
  issue.comment("/agent count");
  await settle();
  expect(model.requests[1].text).toContain("1500");
  expect(model.requests[2].text).not.toContain("1500");
  expect(issue.replies()[0]).toContain("Counted.");
});

scenario("a malformed call gets a result that says what to do", async ({ issue, model, settle }) => {
  model.script(together(calls("read", "{oops"), calls("teleport"), calls("read", {})), says("I give up."));
  issue.comment("/agent fix this");
  await settle();
  expect(model.requests[1].text).toMatch(/not valid JSON[\s\S]*no tool "teleport"[\s\S]*filePath/);
});

scenario(
  "a failed setup is reported, and retry uses the corrected one",
  configured("setup: [sh -c 'echo boom; exit 7']"),
  async (scene) => {
    const { repo, issue, model, settle } = scene;
    model.script(reports("", "Nothing can be installed.", { status: "blocked" }));
    issue.comment("/agent fix this");
    await settle();
    expect(model.requests[0].text).toContain("boom");
    expect(issue.replies()[0]).toMatch(/Setup failed[\s\S]*exited with 7[\s\S]*boom/);

    repo.push({ ".github/agent.yml": "setup: ['true']" });
    model.script(...fix);
    issue.comment("/agent retry");
    await settle();
    expect(model.requests[1].lastMessage).toContain("fix this");
    expect(repo.pullRequests()).toHaveLength(1);
  },
);

scenario(
  "a configuration that cannot be read stops the run",
  configured("model: a/b\npermision: {}\n"),
  async (scene) => {
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.issue.replies()[0]).toMatch(/\.github\/agent\.yml:2.*permission/);
    expect(scene.repo.branches()).toEqual(["main"]);
  },
);

scenario(
  "a denied call does not run, and the receipt names it",
  configured("permission: { bash: { 'touch *': deny } }"),
  async (scene) => {
    scene.model.script(runs("touch a.txt"), says("I was not allowed to."));
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.model.requests[1].lastMessage).toContain("Not run");
    expect(scene.issue.replies()[0]).toMatch(/No files changed[\s\S]*Denied[\s\S]*touch a\.txt/);
  },
);

const noAsks = "permission: { budget: deny }\n";

scenario("the step budget is enforced", configured(`${noAsks}budget: { steps: 2 }`), async (scene) => {
  scene.model.script(fix[0], runs("true"));
  scene.issue.comment("/agent fix this");
  await scene.settle();
  expect(scene.issue.replies()[0]).toMatch(/Out of budget.*2 steps/);
  expect(keptPatch(scene.repo)).toContain("+fixed");
});

scenario(
  "the dollar budget is enforced",
  configured(`${noAsks}model: openai-compatible/gpt-4o\nbudget: { usd: 0.1 }`),
  async (scene) => {
    scene.model.script(withUsage(runs("true"), { input: 10, output: 20_000 }));
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.issue.replies()[0]).toMatch(/Out of budget.*\$0\.1[\s\S]*\$0\.20/);
  },
);

scenario(
  "the time budget interrupts a call that never ends",
  configured(`${noAsks}budget: { minutes: 0.1 }`),
  async (scene) => {
    scene.model.script(hangs());
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.issue.replies()[0]).toMatch(/Out of budget.*0\.1 minutes/);
  },
);

scenario(
  "a workflow change that GitHub refuses names the permission and keeps the patch",
  configured("permission: { edit: { '.github/workflows/*': allow } }"),
  async ({ repo, issue, model, settle }) => {
    model.script(writes(".github/workflows/ci.yml", "on: push\n"), reports("Add a workflow"));
    issue.comment("/agent add CI");
    await settle();
    expect(issue.replies()[0]).toMatch(/not pushed[\s\S]*workflows.{0,3} permission/);
    expect(keptPatch(repo)).toContain("+on: push");
  },
);

scenario("a 502 after each write duplicates nothing", async ({ github, repo, issue, model, settle }) => {
  for (const route of [
    "POST /repos/{owner}/{repo}/issues/{issue_number}/comments",
    "POST /repos/{owner}/{repo}/pulls",
    "git push",
  ]) {
    github.failNext(route, 502, { afterWrite: true });
  }
  model.script(...fix);
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("opened #2")]);
  expect(repo.pullRequests().map((pull) => pull.commits().length)).toEqual([1]);
  expect(repo.branches()).toEqual(["agent/issue-1", "agent/transcripts", "main"]);
});

scenario(
  "a receipt that is tried again does not push the transcript again",
  async ({ github, repo, issue, model, settle }) => {
    const stop = github.onChange(({ branch }) => {
      if (branch !== "agent/transcripts") return;
      stop();
      github.failNext("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", 502, { times: 4 });
    });
    model.script(...fix);
    issue.comment("/agent fix this");
    await settle();
    expect(issue.replies()).toEqual([expect.stringMatching(/opened #2.*\[transcript\]/s)]);
    expect(repo.commits("agent/transcripts")).toHaveLength(1);
  },
);

scenario("a token in the output is masked wherever we publish it", async ({ repo, issue, model, settle }) => {
  const token = `ghs_1_${"a".repeat(200)}.b-c.${"d".repeat(308)}`;
  model.script(runs(`echo ${token}`), fix[0], reports("Add the file", `I saw ${token} and ${model.key}.`));
  issue.comment("/agent fix this");
  await settle();
  const [pull] = repo.pullRequests();
  for (const text of [issue.replies()[0], pull.body, pull.commits()[0].message, published(repo, "")]) {
    expect(text).toContain("I saw");
    expect(text).not.toMatch(/aaaaaaaa|dddddddd/);
    expect(text).not.toContain(model.key);
  }
});

scenario("`transcript: store` keeps the transcript off GitHub", configured("transcript: store"), async (scene) => {
  const { repo, issue, model, data, settle } = scene;
  model.script(...fix);
  issue.comment("/agent fix this");
  await settle();
  expect(repo.branches()).toEqual(["agent/issue-1", "main"]);
  expect(readdirSync(join(data, "transcripts", repo.fullName, "1"))).toHaveLength(2);
  expect(issue.replies()[0]).toContain("transcript kept off GitHub");
});

scenario("a reply that GitHub refuses does not hold up the next request", async ({ github, issue, model, settle }) => {
  github.failNext("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", 403, { message: "Issue is locked" });
  issue.comment("/agent stop");
  await settle();
  model.script(says("Here I am."));
  issue.comment("/agent are you there?");
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("Here I am.")]);
});

scenario("a delivery that cannot succeed is given up in a receipt, and retry has the work", async (scene) => {
  const { github, repo, issue, model, settle } = scene;
  model.script(fix[0], () => {
    github.failNext("GET /repos/{owner}/{repo}/issues/{issue_number}", 410);
    return fix[1];
  });
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()).toEqual([expect.stringMatching(/not pushed[\s\S]*given up/)]);

  model.script(fix[1]);
  issue.comment("/agent retry");
  await settle();
  expect(repo.pullRequests()[0].file("a.txt")).toBe("fixed\n");
});

scenario("where it may not open a pull request, the receipt has a link that does", async (scene) => {
  const message = "GitHub Actions is not permitted to create or approve pull requests.";
  scene.github.failNext("POST /repos/{owner}/{repo}/pulls", 403, { message });
  scene.model.script(...fix);
  scene.issue.comment("/agent fix this");
  await scene.settle();
  expect(scene.issue.replies()[0]).toContain(`${scene.repo.fullName}/compare/main...agent/issue-1?expand=1>`);
  expect(scene.issue.replies()[0]).toContain("not permitted to create");
  expect(scene.repo.file("a.txt", "agent/issue-1")).toBe("fixed\n");
});
