import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FakeThread } from "../../src/demo/github/fake-thread.ts";
import { calls, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();
const asking = { files: { ".github/agent.yml": 'permission: { bash: { "touch *": ask } }\n' } };
const schema = JSON.stringify({ type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] });
const newestThread = ({ hub, state }) => new FakeThread(hub, state.threads.at(-1));
const onBranch = (repo) => ({
  GITHUB_SHA: repo.push({ "version.txt": "one\n" }, { branch: "release" }),
  GITHUB_REF: "refs/heads/release",
});

test("a prompt on a branch asks in a new issue, and the answer's job opens its pull request", async () => {
  const { repo, model, job } = workflow(asking);
  model.script(runs("touch new.txt"), calls("StructuredOutput", { ok: true }));
  const env = onBranch(repo);
  const parked = await job({ event: "push", env, inputs: { prompt: "Add a file", schema } });
  expect(parked).toMatchObject({ exitCode: 0, outputs: { outcome: "parked", json: "" } });
  const held = newestThread(repo);
  expect(held.body).toContain("Add a file");
  expect(parked.outputs.summary).toContain(held.url);

  held.comment("/agent approve");
  const { exitCode, outputs } = await job();
  const [pull] = repo.pullRequests();
  expect(outputs).toMatchObject({ outcome: "finished", json: '{"ok":true}', "pull-request": "3", commit: pull.head });
  expect(exitCode).toBe(0);
  expect([pull.base, pull.commits().length, pull.file("new.txt")]).toEqual(["release", 1, ""]);
  expect(pull.body).toContain("For #2. Merging into `release`");
  expect(repo.commits("release")[0].sha).toBe(env.GITHUB_SHA);
  expect(held.open).toBe(false);
  expect(held.replies()).toHaveLength(2);
  expect(held.replies()).toContainEqual(expect.stringMatching(/opened #3.*workflows did not start by themselves/s));
});

test("closing the issue that holds an ask cancels the task, and removes its state", async () => {
  const { repo, model, job } = workflow(asking);
  model.script(runs("touch new.txt"));
  await job({ event: "schedule", inputs: { prompt: "Add a file" } });
  newestThread(repo).close();
  expect(await job()).toMatchObject({ exitCode: 0, outputs: { outcome: "cancelled" } });
  expect(repo.git("for-each-ref", "refs/agent")).toBe("");
});

test("with no thread, the job summary is the receipt and a stored transcript is an output", async () => {
  const { repo, model, job } = workflow();
  model.script(writes("a.txt", "a\n"), reports("Add a file"));
  let transcript = "";
  const { summary } = await job({
    event: "push",
    env: onBranch(repo),
    inputs: { prompt: "Add a file", config: "transcript: store" },
    after: (outputs) => (transcript = readFileSync(outputs.transcript, "utf8")),
  });
  expect(repo.pullRequests().map(({ base }) => base)).toEqual(["release"]);
  expect(summary).toMatch(/opened #2.*workflows did not start by themselves/s);
  expect(transcript).toContain("a.txt");
});

test("a prompt whose answer never comes in the schema's form fails", async () => {
  const { model, job } = workflow();
  model.always(() => says("All is well."));
  const result = await job({ event: "schedule", inputs: { prompt: "Is all well?", schema } });
  expect(result).toMatchObject({ exitCode: 1, outputs: { outcome: "failed", json: "" } });
  expect(result.summary).toContain("Run the workflow again");
  expect(result.summary).not.toContain("/agent retry");
});
