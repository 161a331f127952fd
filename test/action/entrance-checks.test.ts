import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { says } from "../../src/demo/model/steps.ts";
import { WORKFLOW_PERMISSIONS } from "../support/action.ts";
import { tempFolder, writeFiles } from "../support/git.ts";
import { useWorkflows } from "../support/workflow.ts";
import { front } from "./front.ts";

const workflow = useWorkflows();
const noKey = { OPENAI_API_KEY: "" };
const ends = (exitCode, outcome, words) => ({
  exitCode,
  outputs: { outcome, summary: expect.stringContaining(words) },
});

describe("a clean skip", () => {
  test("for a comment that asks nothing, with no key and no call to GitHub", async () => {
    const { github, issue, job } = workflow();
    issue.comment("Thanks!");
    const seen = github.requests.length;
    expect(await job({ env: noKey, built: true })).toMatchObject(ends(0, "skipped", "No line begins with /agent"));
    expect(github.requests).toHaveLength(seen);
  });

  test("for a label that is no trigger, with no key", async () => {
    const { issue, job } = workflow();
    issue.label("bug");
    expect(await job({ env: noKey })).toMatchObject(ends(0, "skipped", "triggers"));
    expect(issue.replies()).toEqual([]);
  });

  test("for a fork's event without secrets or write access, but not under pull_request_target", async () => {
    const { github, repo, job, payload } = workflow();
    repo.openPullRequest({ fork: true, files: { "a.txt": "a\n" }, body: "/agent check this" });
    const opened = payload();
    const readOnly = github.mintToken({
      repository: repo,
      permissions: { contents: "read" },
      as: "github-actions[bot]",
    });
    expect(await job({ env: noKey })).toMatchObject(ends(0, "skipped", "from a fork"));
    expect(await job({ inputs: { "github-token": readOnly } })).toMatchObject(ends(0, "skipped", "from a fork"));

    await job({ event: "pull_request_target", payload: opened, inputs: { config: "triage: false" } });
    expect(repo.pullRequests()[0].replies()).toEqual([expect.stringContaining("write access")]);
  });

  test("for a prompt after a workflow that ran on a fork", async () => {
    const { repo, job } = workflow();
    const run = { head_sha: repo.commits()[0].sha, head_branch: "main", head_repository: { full_name: "other/fork" } };
    const result = await job({ event: "workflow_run", payload: { workflow_run: run }, inputs: { prompt: "Fix CI" } });
    expect(result).toMatchObject(ends(0, "skipped", "fork"));
  });
});

describe("a failure before the model is called", () => {
  test.each([
    ["contents", "contents"],
    ["issues", "issues"],
    ["pull_requests", "pull-requests"],
  ])("names the missing permission %s, and changes nothing", async (permission, name) => {
    const { github, repo, job } = workflow();
    const permissions = { ...WORKFLOW_PERMISSIONS, [permission]: "read" };
    const token = github.mintToken({ repository: repo, permissions, as: "github-actions[bot]" });
    const seen = github.webhooks.deliveries.length;
    const { env } = await front(github, { headers: { "x-github-request-id": "1" } });
    const result = await job({ event: "schedule", env, inputs: { prompt: "Tidy up", "github-token": token } });
    expect(result).toMatchObject(ends(1, "failed", `lacks \`${name}: write\`, so`));
    expect(result.summary).toContain("permissions:\n  contents: write\n  issues: write\n  pull-requests: write");
    expect(github.webhooks.deliveries).toHaveLength(seen);
  });

  test("says how to make a state key where the credentials are temporary, in the thread too", async () => {
    const { issue, job } = workflow();
    const env = { ...noKey, AWS_ACCESS_KEY_ID: "dummy-key-id", AWS_SECRET_ACCESS_KEY: "a-dummy-temporary-secret" };
    issue.comment("/agent fix it", { by: "reader" });
    await job({ env });
    expect(issue.replies()).toEqual([]);

    issue.comment("/agent fix it");
    expect(await job({ env })).toMatchObject({ ...ends(1, "failed", "openssl rand"), leftovers: [] });
    expect(issue.replies()).toEqual([expect.stringContaining("state-key")]);
  });

  test.each([
    [{ sandbox: "chroot" }, "`sandbox` to one of auto"],
    [{ schema: "{ type: object" }, "`schema` cannot be used"],
    [{ schema: "[]" }, "It is not an object"],
    [{ schema: '{"type": "colour"}' }, "`schema` cannot be used"],
    [{ config: "modle: a/b" }, "The input config:1"],
    [{ config: "ci/missing.yml" }, "does not exist"],
    [{ config: "." }, "`config` names ., which is a folder"],
    [{ config: 'model: "{file:model.txt}"' }, "outside the checkout"],
    [{ "github-token": "" }, "`github-token` is empty"],
    [{ "github-token": "a-revoked-token" }, "does not accept"],
  ])("explains %o", async (inputs, words) => {
    const result = await workflow().job({ event: "schedule", inputs: { prompt: "Tidy up", ...inputs } });
    expect(result).toMatchObject({ ...ends(1, "failed", words), leftovers: [] });
  });
});

describe("a path in the input config", () => {
  const file = (name) => ({ "ci/agent.yml": `model: openai-compatible/${name}\n` });
  const inputs = { model: "", config: "./ci/agent.yml" };
  const before = ({ workspace }) => writeFiles(workspace, file("of-the-checkout"));

  test("is the default branch's file, whatever is checked out", async () => {
    const { repo, model, job } = workflow({ files: file("of-the-default-branch") });
    model.script(says("Fine."));
    repo.openPullRequest({ files: file("of-the-checkout") }).comment("/agent look");
    await job({ inputs, before });
    expect(model.requests[0].model).toBe("of-the-default-branch");
  });

  test("is never read from a pull request's checkout", async () => {
    const { repo, job } = workflow();
    repo.openPullRequest({ files: file("of-the-checkout") }).comment("/agent look");
    expect(await job({ inputs, before })).toMatchObject(ends(1, "failed", "is not on main"));
  });

  test("may be a file that an earlier step made", async () => {
    const { repo, issue, model, job } = workflow();
    model.script(says("Fine."), says("Fine."));
    issue.comment("/agent look");
    await job({ inputs, before });

    const elsewhere = tempFolder();
    writeFiles(elsewhere, file("of-the-runner"));
    repo.openPullRequest({ files: { "a.txt": "a\n" } }).comment("/agent look");
    await job({ inputs: { ...inputs, config: join(elsewhere, "ci/agent.yml") } });
    expect(model.requests.map((request) => request.model)).toEqual(["of-the-checkout", "of-the-runner"]);
  });
});

test("a key that could be guessed works, with a warning", async () => {
  const { issue, job, model } = workflow();
  model.script(says("Here I am."));
  issue.comment("/agent are you there?");
  const result = await job({ inputs: { "state-key": "short" } });
  expect(result).toMatchObject(ends(0, "finished", "Here I am."));
  expect(result.log).toMatch(/::warning::.*could guess it/);
});
