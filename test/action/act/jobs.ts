import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { RUN_TIME } from "../../../scripts/action-packages.mjs";
import { PLACEHOLDER_ACTION, renderWorkflow } from "../../../src/cli/init/workflow.ts";
import { startScriptedModel } from "../../../src/demo/model/server.ts";
import { calls, reports, runs, says, writes } from "../../../src/demo/model/steps.ts";
import { askIds, policy } from "../../support/asks.ts";
import { startCheckedGitHub } from "../../support/fake-github.ts";
import { git, tempFolder } from "../../support/git.ts";
import { act, publish } from "./runner.ts";

const MODEL = "openai-compatible/scripted";
const comments = () =>
  parse(renderWorkflow(PLACEHOLDER_ACTION, MODEL, { secret: "OPENAI_API_KEY", variable: "OPENAI_BASE_URL" }));
const example = (name: string) => parse(readFileSync(`examples/${name}.yml`, "utf8"));

/** A repository with an issue. `job` runs a workflow on a person's latest event, with the permissions it asks for. */
async function setting(options = {}) {
  const [github, model] = await Promise.all([startCheckedGitHub(), startScriptedModel()]);
  onTestFinished(() => Promise.all([github.close(), model.close()]));
  const repo = github.createRepository(options);
  const issue = repo.createIssue({ title: "Fix the greeting" });

  async function job(workflow, action: string, { env = {}, ...more } = {}) {
    const asked = Object.entries(Object.values(workflow.jobs)[0].permissions);
    const permissions = Object.fromEntries(asked.map(([name, level]) => [name.replace("-", "_"), level]));
    const token = github.mintToken({
      repository: repo,
      as: "github-actions[bot]",
      permissions: { metadata: "read", ...permissions },
    });
    const { event, payload } = github.webhooks.deliveries.findLast(({ payload }) => payload.sender.type === "User");
    const { exitCode, log } = await act({
      workflow,
      action,
      event,
      payload,
      secrets: { GITHUB_TOKEN: token, OPENAI_API_KEY: model.key, COUNTERSIGN_STATE_KEY: "a dummy key for the state" },
      vars: { OPENAI_BASE_URL: model.url },
      env: {
        GITHUB_SERVER_URL: github.url,
        GITHUB_API_URL: github.url,
        GITHUB_GRAPHQL_URL: `${github.url}/graphql`,
        GITHUB_REPOSITORY: repo.fullName,
        COUNTERSIGN_SANDBOX: "bwrap",
        ...env,
      },
      ...more,
    });
    expect(exitCode, log).toBe(0);
    model.verify();
    github.verify();
    return log;
  }
  return { repo, issue, model, job };
}

describe("the Action", () => {
  const folder = mkdtempSync(join(tmpdir(), "countersign-release-"));
  let trees: Awaited<ReturnType<typeof publish>>;
  beforeAll(async () => {
    trees = await publish(folder);
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test("a release is a commit beside main, which it leaves alone", () => {
    const { source, release, commit } = trees;
    expect(git(source, "rev-parse", "main", "v1.0.0^", "v1^").split("\n")).toEqual([commit, commit, commit]);
    expect(git(source, "branch", "--contains", "v1.0.0")).toBe("");
    expect(git(source, "status", "--porcelain", "--ignored")).toBe("");
    expect(readdirSync(release)).toEqual([
      ".git",
      "LICENSE",
      "README.md",
      "action.yml",
      "dist",
      "node_modules",
      "package.json",
    ]);
    for (const name of ["esbuild", "probot", "zod"]) expect(readdirSync(`${release}/node_modules`)).not.toContain(name);
  });

  test("every package that a release loads is whole", async () => {
    const load = `for (const name of process.argv.slice(1)) await import(name);`;
    const names = RUN_TIME.filter((name) => name !== "tree-sitter-bash");
    const loading = execa(process.execPath, ["--input-type=module", "--eval", load, ...names], { cwd: trees.release });
    await expect(loading).resolves.toMatchObject({ exitCode: 0 });
  });

  test("from source, it installs, builds and delivers a fix", async () => {
    const { repo, issue, model, job } = await setting();
    model.script(writes("greeting.txt", "hello\n"), reports("Fix the greeting"));
    issue.comment("/agent fix this");
    const log = await job(comments(), trees.source, { installs: true, env: { NODE_ENV: "production" } });
    expect(log).toMatch(/added \d+ packages/);
    expect(repo.pullRequests().map((pull) => pull.file("greeting.txt"))).toEqual(["hello\n"]);
  });

  test("the next step reads the outputs of a prompt", async () => {
    const { repo, model, job } = await setting({ files: { "README.md": "Run it with --old.\n" } });
    const workflow = example("scheduled");
    const [agent, next] = workflow.jobs.readme.steps;
    const prompt = "Correct the README, and $(echo leave) `these words` as they are";
    Object.assign(agent.with, { model: MODEL, prompt });
    agent.env.OPENAI_BASE_URL = model.url;
    const seen = join(tempFolder(), "seen.json");
    next.env = { OUTPUTS: `\${{ toJSON(steps.agent.outputs) }}` };
    next.run = `printenv OUTPUTS > ${seen}`;
    model.script(
      ({ text }) => calls("grep", { pattern: text.includes(prompt) ? "with --old" : "another prompt" }),
      ({ text }) => writes("found.txt", text.includes("Run it with --old.") ? "yes\n" : text),
      reports("Correct the option", "It was renamed."),
    );

    const [{ sha }] = repo.commits();
    const env = { SHA_REF: sha, GITHUB_REF: "refs/heads/main" };
    await job(workflow, trees.release, { event: "workflow_dispatch", payload: {}, env });
    const [pull] = repo.pullRequests();
    expect(pull.file("found.txt")).toBe("yes\n");
    expect(JSON.parse(readFileSync(seen, "utf8"))).toMatchObject({
      outcome: "finished",
      summary: "Correct the option\n\nIt was renamed.",
      commit: pull.head,
      "pull-request": expect.stringMatching(new RegExp(`\\b${pull.number}$`)),
    });
  });

  test("what the cache's workflow built is there for a comment's job on another runner", async () => {
    const { repo, issue, model, job } = await setting(policy({ setup: "date +%s%3N > ~/made" }));
    const kept = tempFolder();
    const payload = { repository: { id: repo.state.id, full_name: repo.fullName } };
    await job(example("cache"), trees.release, { event: "workflow_dispatch", payload, kept });
    expect(readdirSync(kept)).toHaveLength(1);
    const between = Date.now();

    model.script(runs("cat ~/made"), says("It is installed."));
    issue.comment("/agent is it installed?");
    await job(comments(), trees.release, { kept });
    expect(Number.parseInt(model.requests[1].lastMessage, 10)).toBeLessThan(between);
  });

  test("an ask ends its job, and the reply's job resumes on a clean runner and pushes", async () => {
    const { repo, issue, model, job } = await setting(policy({ permission: { bash: { "touch *": "ask" } } }));
    model.script(writes("before.txt", "kept\n"), runs("touch after.txt"));
    issue.comment("/agent fix this");
    expect(await job(comments(), trees.release)).toContain("outcome=parked");
    expect(repo.branches()).not.toContain("agent/issue-1");

    model.script(reports("Add two files"));
    issue.comment(`/agent approve ${askIds(issue.replies())[0]}`);
    expect(await job(comments(), trees.release)).toContain("outcome=finished");
    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "after.txt", "before.txt"]);
  });
});

describe("which events start a job", () => {
  const said = (body: string, more = {}) => ({
    action: "created",
    issue: { body: "/agent" },
    comment: { body, ...more },
  });
  const bot = { sender: { login: "other[bot]", type: "Bot" } };
  const ran = (conclusion: string, full_name: string) => ({
    workflow_run: { conclusion, head_repository: { full_name } },
  });

  test.for([
    ["comments", "issue_comment", said("Thanks!"), false],
    ["comments", "issue_comment", said("Well.\r\n/Agent stop"), true],
    ["comments", "issue_comment", said("@countersign help"), true],
    ["comments", "issue_comment", { ...said("/agent help"), ...bot }, false],
    ["comments", "issue_comment", said("Reply /agent approve\n\n<!-- countersign:ask -->"), false],
    ["comments", "issue_comment", said("> <!-- countersign:ask -->\n\n/agent approve"), true],
    ["comments", "issue_comment", said("/agent explain\n\nFailed.\n\n<!-- countersign:run-1 -->"), true],
    ["comments", "issue_comment", said("Yes, go ahead"), true],
    ["comments", "issue_comment", said("I always deny that"), false],
    ["comments", "pull_request_review_comment", said("approve", { in_reply_to_id: 1 }), true],
    ["comments", "pull_request_review", { action: "submitted", review: { body: "/agent fix these" } }, true],
    ["comments", "pull_request_review", { action: "submitted", review: { body: null } }, false],
    ["comments", "issues", { action: "opened", issue: { body: "/agent fix this" } }, true],
    ["comments", "issues", { action: "opened", issue: { body: null } }, false],
    ["comments", "issues", { action: "labeled", label: { name: "agent" } }, true],
    ["comments", "issues", { action: "labeled", label: { name: "bug" }, issue: { body: "/agent" } }, false],
    ["comments", "issues", { action: "assigned", assignee: { login: "agent-account" } }, true],
    ["comments", "issues", { action: "assigned", assignee: { login: "reader" } }, false],
    ["comments", "pull_request", { action: "closed", ...bot }, true],
    ["triage", "schedule", {}, true],
    ["triage", "pull_request", { action: "opened", pull_request: { head: { repo: { full_name: "a/fork" } } } }, false],
    ["repair-ci", "workflow_run", ran("failure", "acme/app"), true],
    ["repair-ci", "workflow_run", ran("success", "acme/app"), false],
    ["repair-ci", "workflow_run", ran("failure", "contributor/app"), false],
  ])("%s on %s %j: %s", async ([name, event, payload, starts]) => {
    const workflow = example(name);
    Object.values(workflow.jobs)[0].steps = [{ run: "echo the job started" }];
    const { exitCode, log } = await act({
      workflow,
      action: ".",
      event,
      payload: { sender: { login: "maintainer", type: "User" }, ...payload },
      vars: { COUNTERSIGN_ASSIGNEE: "agent-account" },
      env: { GITHUB_REPOSITORY: "acme/app" },
    });
    expect({ exitCode, started: log.includes("| the job started") }, log).toEqual({ exitCode: 0, started: starts });
  });
});
