import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { calls, fails, hangs, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { WORKFLOW_PERMISSIONS } from "../support/action.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();
const configured = (yaml) => ({ files: { ".github/agent.yml": yaml } });

test("a comment ends in a pull request, outputs and a receipt", async () => {
  const { repo, issue, model, job } = workflow(configured("model: openai-compatible/of-the-repository\n"));
  model.script(writes("greeting.txt", "hello\n"), reports("Fix the greeting", "It was wrong."));
  issue.comment("/agent fix it");
  const { exitCode, outputs, summary, commands, leftovers } = await job({ built: true });

  expect(outputs).toEqual({
    outcome: "finished",
    summary: "Fix the greeting\n\nIt was wrong.",
    commit: repo.commits("agent/issue-1")[0].sha,
    "pull-request": "2",
    transcript: expect.stringContaining("/blob/agent/transcripts/1/"),
    cost: "",
    json: "",
    "cache-key": "",
  });
  expect(exitCode).toBe(0);
  expect(model.requests[0].model).toBe("scripted");
  expect(summary).toContain("and opened #2");
  expect(issue.replies()).toEqual([expect.stringMatching(/\bCI\b|workflow/)]);
  expect(commands).toContainEqual({ name: "group", data: expect.stringMatching(/^✓ .*greeting\.txt/) });
  expect(leftovers).toEqual([]);
});

test("a prompt works on the event's commit, and answers in JSON with its cost", async () => {
  const { repo, model, job } = workflow();
  const commit = repo.push({ "version.txt": "one\n" }, { branch: "release" });
  repo.push({ "version.txt": "two\n" }, { branch: "release" });
  model.script(runs("cat version.txt"), ({ lastMessage }) =>
    calls("StructuredOutput", { seen: lastMessage.split("\n")[0] }),
  );
  const schema = JSON.stringify({ type: "object", properties: { seen: { type: "string" } }, required: ["seen"] });
  const config = "  models:\n    openai-compatible/scripted:\n      price: { input: 1000, output: 1000 }\n  image: x\n";
  const env = { GITHUB_SHA: commit, GITHUB_REF: "refs/heads/release", GITHUB_ACTOR: "reader" };
  const { exitCode, outputs } = await job({ event: "push", env, inputs: { prompt: "Which?", schema, config } });

  expect(outputs).toMatchObject({ outcome: "finished", json: '{"seen":"one"}', commit: "", "pull-request": "" });
  expect(Number(outputs.cost)).toBeGreaterThan(0);
  expect(exitCode).toBe(0);
});

test("an ask parks at once and green, and the answer's job delivers", async () => {
  const { repo, issue, model, job } = workflow(configured('permission: { bash: { "touch *": ask } }\n'));
  model.script(runs("touch new.txt"), reports("Add a file"));
  issue.comment("/agent add a file");
  const parked = await job();
  expect(parked).toMatchObject({ exitCode: 0, outputs: { outcome: "parked", commit: "" }, leftovers: [] });
  expect(parked.summary).toContain("Waiting for an answer");

  issue.comment("/agent approve");
  const refused = await job({ inputs: { "state-key": "another-key-than-before" } });
  expect(refused).toMatchObject({ exitCode: 1, outputs: { outcome: "failed" } });
  expect(issue.replies().at(-1)).toContain("/agent reset");

  expect((await job()).outputs).toMatchObject({ outcome: "finished", commit: repo.commits("agent/issue-1")[0].sha });
});

test("a run that fails makes the step fail, and a later job does not repeat that", async () => {
  const { issue, model, job } = workflow();
  model.script(fails(400, "No such model."));
  issue.comment("/agent fix it");
  const { exitCode, outputs, commands } = await job();
  expect([exitCode, outputs.outcome]).toEqual([1, "failed"]);
  expect(commands).toContainEqual({ name: "error", data: expect.stringContaining("No such model.") });

  issue.comment("/agent status");
  expect(await job()).toMatchObject({ exitCode: 0, outputs: { outcome: "skipped" } });
});

test("nothing that the model or a command says is a workflow command, an output or a secret", async () => {
  const { issue, model, job } = workflow();
  const lines = "::set-output name=a::b\n  ::add-path::/x\nsee ##[warning]this\r::notice::cr\n::endgroup::";
  const answer = `${lines}\nEOF\ncommit=forged\n${model.key} of-the-operator`;
  model.script(writes("say.txt", lines), runs("cat say.txt # ##[debug]\n rm say.txt"), says(lines), says(answer));
  issue.comment(`/agent do it\n${lines}`);
  const config = 'search: { url: "https://search.example.com", headers: { key: "{env:SEARCH_KEY}" } }';
  const options = { inputs: { config }, env: { SEARCH_KEY: "of-the-operator" } };
  const { log, commands } = await job(options);

  const named = (name) => commands.filter((command) => command.name === name).map(({ data }) => data);
  expect(new Set(commands.map(({ name }) => name))).toEqual(new Set(["add-mask", "group", "endgroup"]));
  expect(named("endgroup")).toHaveLength(named("group").length);
  expect(named("add-mask")).toEqual([expect.stringMatching(/^ghs_/), model.key, "of-the-operator"]);
  expect(log).toContain("::add-path::/x");
  expect(log).not.toContain("##[");

  issue.comment("/agent again");
  const { outputs, summary, log: second } = await job(options);
  expect(outputs).toMatchObject({ commit: "", summary: `${lines}\nEOF\ncommit=forged\n[redacted] [redacted]` });
  for (const secret of named("add-mask")) expect(second + summary).not.toContain(secret);
});

test("with a personal token, its owner's commands count and our own comments do not", async () => {
  const { github, repo, issue, model, job } = workflow();
  const token = github.mintToken({ repository: repo, permissions: WORKFLOW_PERMISSIONS, as: "maintainer" });
  const inputs = { "github-token": token };
  model.script(says("Say this:\n\n/agent do it again"));
  issue.comment("/agent what next?");
  expect((await job({ inputs })).outputs.outcome).toBe("finished");

  const { payload } = github.webhooks.deliveries.findLast(({ payload }) => payload.comment?.body.includes("Say this"));
  expect(payload.comment.user.login).toBe("maintainer");
  const echo = { event: "issue_comment", payload: { ...payload, action: "created" } };
  expect((await job({ ...echo, inputs })).outputs.outcome).toBe("skipped");
  expect((await job({ ...echo, inputs: { ...inputs, prompt: "Reply." } })).outputs.outcome).toBe("skipped");
});

test("with an App's token it commits as that App, whose pushes start CI", async () => {
  const { github, repo, issue, model, job } = workflow();
  model.script(writes("a.txt", "a\n"), reports("Add a file"));
  issue.comment("/agent add a file");
  await job({ inputs: { "github-token": "" }, env: { "INPUT_GITHUB-TOKEN": github.mintToken({ repository: repo }) } });
  expect(repo.commits("agent/issue-1")[0].author).toBe("countersign[bot]");
  expect(issue.replies()).toEqual([expect.not.stringMatching(/\bCI\b|workflow/)]);
});

test("the input agent wins over the repository's, and a stored transcript outlasts the step", async () => {
  const { issue, model, job } = workflow(
    configured(
      "default_agent: build\ntranscript: store\nagent: { poet: { mode: primary, prompt: Speak in verse. } }\n",
    ),
  );
  model.script(says("A rhyme."));
  issue.comment("/agent explain");
  let transcript = "";
  await job({ inputs: { agent: "poet" }, after: (outputs) => (transcript = readFileSync(outputs.transcript, "utf8")) });
  expect(model.requests[0].system).toContain("Speak in verse.");
  expect(transcript).toContain("A rhyme.");
});

test("SIGTERM ends the step cleanly, and the next job takes the run up", async () => {
  const { issue, model, job } = workflow();
  model.script(hangs(), says("Done after all."));
  issue.comment("/agent fix it");
  const cancel = new AbortController();
  const running = job({ built: true, signal: cancel.signal });
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), { timeout: 60_000 });
  cancel.abort();
  expect(await running).toMatchObject({ exitCode: 1, outputs: { outcome: "cancelled" }, leftovers: [] });

  issue.comment("/agent status");
  expect((await job()).outputs).toMatchObject({ outcome: "finished", summary: "Done after all." });
});
