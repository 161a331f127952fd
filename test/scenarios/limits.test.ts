import { expect, test } from "vitest";
import { parseOperator } from "../../src/config/load.ts";
import { reports, runs, says, withUsage, writes } from "../../src/demo/model/steps.ts";
import { imageRefusal } from "../../src/environment/image-names.ts";
import { openModel } from "../../src/model/providers.ts";
import { defaultsRefusal, modelRefusal } from "../../src/run/settings/limits.ts";
import { scenario } from "../support/scenario.ts";

const PULL = "POST /repos/{owner}/{repo}/pulls";
const COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";

const config = {
  triage: { issues: true },
  models: { "openai-compatible/scripted": { price: { input: 1, output: 0 } } },
  limits: {
    owners: ["Example", "@spender", "patient"],
    models: ["openai-compatible/scripted", "openai-compatible/house-*"],
    images: ["node:*"],
    daily_usd: { repository: 1, installation: 2 },
    user_requests_per_hour: 6,
  },
};
/** Each has a person of its own, as they share a server. */
const as = (login, more = {}) => ({ config, roles: { [login]: "write" }, ...more });
const dear = (step) => withUsage(step, { input: 1_000_000, output: 1 });

scenario("an owner who is not listed costs no request", { config, owner: "stranger" }, async (scene) => {
  const before = scene.github.requests.length;
  scene.issue.comment("/agent fix this");
  await scene.settle();
  expect(scene.github.requests.slice(before)).toEqual([]);
});

scenario("only listed models and images are used", as("chooser"), async ({ repo, issue, model, settle }) => {
  const attempt = async (yaml) => {
    repo.push({ ".github/agent.yml": yaml });
    issue.comment("/agent fix this", { by: "chooser" });
    await settle();
    return issue.replies().at(-1);
  };
  expect(await attempt("model: openai-compatible/dear")).toMatch(/dear is not allowed.*limits\.models/);
  expect(await attempt("image: python:3")).toMatch(/python:3 is not allowed.*limits\.images/);

  model.script(writes("a.txt", "a\n"), reports("Added it."), says("Add a"));
  const receipt = await attempt("model: openai-compatible/house-1\nsmall_model: openai-compatible/dear");
  expect(model.requests.map(({ body }) => body.model)).toEqual(["scripted", "scripted", "scripted"]);
  expect(receipt).toMatch(/house-1 is unknown[\s\S]*dear is not allowed/);
});

scenario(
  "the day's spend ends a run, and refuses the next",
  as("payer", {
    owner: "spender",
    files: { ".github/agent.yml": "permission: { budget: allow }\nbudget: { usd: 1 }" },
  }),
  async ({ github, repo, issue, model, settle }) => {
    const ask = async (thread, words) => {
      thread.comment(`/agent ${words}`, { by: "payer" });
      await settle();
      return thread.replies().at(-1);
    };
    model.script(dear(writes("a.txt", "a\n")));
    expect(await ask(issue, "fix this")).toMatch(/\$1 a day for this repository.*lifts at \S+ 00:00 UTC[\s\S]*patch/);
    expect(await ask(issue, "retry")).toContain("limits.daily_usd.repository");
    const untriaged = repo.createIssue();
    await settle();
    expect(untriaged.replies()).toEqual([]);

    const [second, third] = [1, 2].map(() => {
      const other = github.createRepository({ owner: "spender", roles: { payer: "write" } });
      other.push({ ".github/agent.yml": "triage: false" });
      return other.createIssue();
    });
    model.script(dear(says("Nothing to fix.")));
    expect(await ask(second, "fix this")).toContain("Nothing to fix.");
    expect(await ask(third, "fix this")).toContain("$2 a day for this installation");
    expect(model.requests).toHaveLength(2);
  },
);

scenario("a person's rate limit leaves stop and verdicts alone", as("eager"), async ({ issue, settle }) => {
  for (const words of [...Array(6).fill("status"), "fix this", "fix that", "stop", "approve", "deny"]) {
    issue.comment(`/agent ${words}`, { by: "eager" });
  }
  await settle();
  issue.comment("/agent help");
  await settle();
  expect(issue.replies().slice(6)).toEqual([
    expect.stringMatching(/`eager`.*6 requests an hour.*lifts at \S+ \d\d:\d\d UTC/),
    expect.stringContaining("Nothing is running"),
    expect.stringContaining("not waiting for an answer"),
    expect.stringContaining("not waiting for an answer"),
    expect.stringContaining("What it does"),
  ]);
});

scenario(
  "a run waits out GitHub's limit without a sandbox, and its ask and receipt arrive",
  as("waiter", { owner: "patient", files: { ".github/agent.yml": "permission: { bash: ask }" } }),
  async ({ github, repo, issue, model, until, leftovers, settle }) => {
    // Four refusals in a row are waited out for a minute. A new comment wakes the session before that.
    const refuse = (route, times = 4) => github.failNext(route, 403, { times, headers: { "retry-after": "0" } });
    const wake = async (words) => {
      issue.comment(`/agent ${words}`, { by: "waiter" });
      await settle();
    };
    github.limits.set();
    model.script(runs("echo a > a.txt"), reports("Add the file"));
    // The status comment gives way at once. The ask is tried before the run parks, and again after.
    refuse(COMMENT, 1 + 4 + 4);
    await wake("fix this");
    expect([issue.replies(), leftovers()]).toEqual([[], []]);

    await wake("approve 00000000");
    expect(issue.replies()[0]).toContain("echo a > a.txt");
    refuse(PULL);
    await wake("approve");
    expect([repo.pullRequests(), leftovers()]).toEqual([[], []]);

    await wake("deny");
    await until(() => issue.replies().some((reply) => reply.includes("Add the file")));
    expect(repo.pullRequests().map((pull) => pull.file("a.txt"))).toEqual(["a\n"]);
    github.limits.set(false);
  },
);

test.each([
  ["node:24", true],
  ["node:5000/any", false],
  ["images.example.com/ci/go:1", true],
  ["images.example.com/ci/deep/go:1", false],
  ["images-example.com/ci/go:1", false],
])("the image %s is allowed: %s", async (image, allowed) => {
  expect((await imageRefusal(["node:*", "images.example.com/ci/*"], image)) === undefined).toBe(allowed);
});

test("a provider's other name is no other model", () => {
  expect(modelRefusal(["bedrock/us.*"], "amazon-bedrock/us.claude")).toBeUndefined();
  expect(modelRefusal(["openai/*"], "openai-compatible/gpt-5")).toContain("limits.models");
});

test.each([
  ["models: openai/*", "limits.models"],
  ["images: [python:*]", "limits.images"],
  ["daily_usd: { repository: 5 }", "limits.daily_usd"],
])("the operator's own defaults are held to %s", async (limit, key) => {
  const bytes = Buffer.from(`model: openai-compatible/house\nlimits:\n  ${limit}`);
  const env = { OPENAI_BASE_URL: "http://127.0.0.1:1" };
  const operator = parseOperator({ file: { path: "operator.yml", bytes } });
  expect(await defaultsRefusal(operator, (id, settings) => openModel(id, { env, settings }))).toContain(key);
});
