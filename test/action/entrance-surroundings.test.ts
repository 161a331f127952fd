import { readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEvent, readTrigger } from "../../action/event.ts";
import { publish } from "../../action/result.ts";
import { reports, says, writes } from "../../src/demo/model/steps.ts";
import { tempFolder, writeFiles } from "../support/git.ts";
import { serveLoopback } from "../support/loopback.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();

async function prompted(payload, env = {}) {
  const folder = tempFolder();
  writeFiles(folder, { "event.json": JSON.stringify(payload) });
  const runner = {
    GITHUB_EVENT_NAME: "any",
    GITHUB_EVENT_PATH: join(folder, "event.json"),
    GITHUB_REPOSITORY: "example/app",
    GITHUB_ACTOR: "maintainer",
    GITHUB_SHA: "of-the-event",
    GITHUB_REF: "refs/heads/release/1",
    ...env,
  };
  return (await readTrigger(await readEvent(runner), { prompt: "Go", sandbox: "auto" }, runner)).request;
}

const ran = { head_sha: "of-the-run", head_branch: "topic", head_repository: { full_name: "example/app" } };

test.each([
  ["a branch", {}, {}, 0, { commit: "of-the-event", branch: "release/1" }],
  ["a tag", {}, { GITHUB_REF: "refs/tags/v1" }, 0, { commit: "of-the-event" }],
  ["an issue", { issue: { number: 3 } }, {}, 3, { commit: "of-the-event", branch: "release/1" }],
  ["a pull request", { pull_request: { number: 4 } }, {}, 4, {}],
  ["a pull request's comment", { issue: { number: 4, pull_request: {} }, comment: { body: "Hm." } }, {}, 4, {}],
  ["another workflow", { workflow_run: ran }, {}, 0, { commit: "of-the-run", branch: "topic" }],
])("a prompt on %s has its thread and its start", async (_, payload, env, thread, step) => {
  const request = await prompted(payload, env);
  expect({ thread: request.thread, step: request.step }).toEqual({ thread, step });
});

test("a prompt's key is the same only for one step of one attempt", async () => {
  const others = ["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB", "GITHUB_ACTION", "RUNNER_NAME"];
  const keyOf = async (env) => (await prompted({}, env)).key;
  const keys = await Promise.all([{}, ...others.map((name) => ({ [name]: "2" }))].map(keyOf));
  expect(new Set(keys).size).toBe(6);
  expect(await keyOf({})).toBe(keys[0]);
});

test("an Enterprise Server is reached at its own paths", async () => {
  const { github, repo, model, job } = workflow();
  const server = await serveLoopback((incoming, outgoing) => {
    const path = /^\/api(?:\/v3(?!\/graphql)|(?=\/graphql$))(.*)/.exec(incoming.url)?.[1];
    if (!path) return void outgoing.writeHead(404).end();
    const { method, headers } = incoming;
    const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(forward(`${github.url}${path}`, { method, headers }, relay));
  });
  model.script(writes("a.txt", "a\n"), reports("Add a file"));
  const { outputs } = await job({
    event: "schedule",
    inputs: { prompt: "Add a file", "github-token": github.mintToken({ repository: repo }) },
    env: { GITHUB_API_URL: `${server.url}/api/v3`, GITHUB_SERVER_URL: "https://git.example.com" },
  });

  const [pull] = repo.pullRequests();
  expect(outputs).toMatchObject({ "pull-request": "2", commit: pull.head });
  expect(pull.body).toContain(`https://git.example.com/${repo.fullName}/actions/runs/`);
  expect(pull.commits()[0].author).toBe("countersign[bot]");
});

test("Bedrock's requests are signed with the credentials that an OIDC step left", async () => {
  const bedrock = await serveLoopback((_, outgoing) =>
    outgoing.writeHead(403, { "content-type": "application/json" }).end('{"message":"dummy-session-token is denied"}'),
  );
  const { exitCode, log, summary } = await workflow().job({
    built: true,
    event: "schedule",
    inputs: { prompt: "Look", model: "bedrock/amazon.nova-pro-v1:0", "state-key": "a-dummy-key-for-the-state" },
    env: {
      OPENAI_API_KEY: "",
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: bedrock.url,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_REGION: "eu-west-1",
      AWS_ACCESS_KEY_ID: "dummy-key-id",
      AWS_SECRET_ACCESS_KEY: "dummy-secret-key",
      AWS_SESSION_TOKEN: "dummy-session-token",
    },
  });
  expect(bedrock.requests[0].headers).toMatchObject({
    authorization: expect.stringMatching(/Credential=dummy-key-id\/\d+\/eu-west-1\/bedrock\//),
    "x-amz-security-token": "dummy-session-token",
  });
  expect(exitCode).toBe(1);
  expect(log).toContain("[redacted] is denied");
  expect(log + summary).not.toContain("dummy-session-token");
});

test("a run out of budget makes the step fail", async () => {
  const { model, job } = workflow();
  model.script(writes("a.txt", "a\n"));
  model.always(({ offersTools }) => (offersTools ? undefined : says("I added a file.")));
  const config = "budget: { steps: 1 }\npermission: { budget: deny }";
  const result = await job({ event: "schedule", inputs: { prompt: "Add files", config } });
  expect(result).toMatchObject({ exitCode: 1, outputs: { outcome: "out-of-budget", commit: "" } });
});

test("a job summary stays within 1 MiB", async () => {
  const file = join(tempFolder(), "summary");
  const receipts = [1, 2, 3, 4, 5, 6, 7].map((run) => `Run ${run}\n\n${`${"語".repeat(2_000)}\n\n`.repeat(100)}`);
  await publish({ outputs: { outcome: "finished", summary: "" }, receipts }, { GITHUB_STEP_SUMMARY: file });
  const written = readFileSync(file);
  expect(written.length).toBeLessThanOrEqual(2 ** 20);
  expect(written.toString().match(/earlier runs|(?<=^Run )\d/gm)).toEqual(["earlier runs", ..."34567"]);
});
