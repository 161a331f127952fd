import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import * as shapes from "../../src/client/shapes.ts";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { calls, hangs, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { startServer } from "../../src/server/server.ts";
import { describeWithServers } from "../queue/harness.ts";
import { policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { play, scenario } from "../support/scenario.ts";
import { serverBackends } from "../support/stores.ts";

const token = "a-dummy-token-that-is-long-enough-for-the-api";
const SECRET = "only the worker knows";
const env = { COUNTERSIGN_API_TOKEN: token };
const refusal = (status, words) => ({ status, message: expect.stringContaining(words) });

async function open({ entrance, repo }) {
  const api = createClient({ url: entrance.url, token });
  const { id } = (await api.sessions()).sessions.find(({ repository }) => repository === repo.fullName);
  return { api, id };
}

scenario(
  "the operator prompts and answers, whoever the approvers are, and lifts no deny",
  {
    env,
    ...policy({
      approvers: ["@somebody-else"],
      permission: { bash: { "echo asked*": "ask", "echo denied*": "deny" } },
    }),
  },
  async (scene) => {
    const { issue, repo, model, settle } = scene;
    model.script(says("Ready."));
    await issue.comment("/agent get ready");
    await settle();
    const { api, id } = await open(scene);
    await expect(api.abort(id)).rejects.toMatchObject(refusal(409, "Nothing is running"));
    await expect(api.revert(id)).rejects.toMatchObject(refusal(409, "no commit"));

    const todos = [{ content: "Greet", status: "completed" }];
    model.script(runs("echo asked"));
    const accepted = await api.prompt(id, { text: "Write the greeting" }, { idempotencyKey: "once" });
    await settle();
    expect(await api.prompt(id, { text: "Write the greeting" }, { idempotencyKey: "once" })).toEqual(accepted);
    await expect(api.prompt(id, { text: "Other" }, { idempotencyKey: "once" })).rejects.toMatchObject(
      refusal(409, "Key"),
    );
    const [ask] = await api.asks(id);
    expect(shapes.pendingAsk.parse(ask)).toMatchObject({ shown: { text: "echo asked" }, url: expect.any(String) });
    expect(await api.session(id)).toMatchObject({ status: "waiting", queued: 0 });
    await expect(api.answer(id, ask.id, { verdict: "reply", text: "Hm" })).rejects.toMatchObject(
      refusal(409, "question"),
    );
    await expect(api.answer(id, "00000000", { verdict: "approve" })).rejects.toMatchObject(refusal(404, "no such ask"));

    model.script(
      together(runs("echo denied"), calls("todowrite", { todos }), writes("greeting.txt", "hello\n")),
      reports("Write the greeting"),
    );
    await api.answer(id, ask.id, { verdict: "always" });
    await settle();
    await expect(api.answer(id, ask.id, { verdict: "deny" })).rejects.toMatchObject(refusal(409, "already settled"));
    const [pull] = repo.pullRequests();
    expect(pull.file("greeting.txt")).toBe("hello\n");
    const [, receipt, asked] = issue.replies();
    expect(asked).toContain("Approved by `the operator`");
    expect(receipt).toContain("by the operator");
    const session = shapes.sessionDetail.parse(await api.session(id));
    expect(session).toMatchObject({ status: "idle", threads: [issue.number, pull.number] });
    const { id: run, commit, ...rest } = session.runs[1];
    expect(rest).toMatchObject({ status: "finished", by: "the operator", steps: 3, branch: "agent/issue-1" });
    expect(repo.file(`1/${run}.md`, "agent/transcripts")).toMatch(/(?:Approved|always).* by the operator/);
    expect(repo.git("log", "-1", "--format=%B", commit)).not.toContain("Co-authored-by");

    expect(await api.todos(id)).toEqual(todos);
    const [diff] = await api.diffs(id, { run });
    expect(shapes.diff.parse(diff).files).toMatchObject([
      { path: "greeting.txt", diff: expect.stringContaining("+hello") },
    ]);
    const { messages } = shapes.messagePage.parse(await api.messages(id, { after: accepted.position }));
    expect(messages[0]).toMatchObject({ role: "user", by: "the operator" });
    expect(messages.find(({ title }) => title === "echo asked").status).toBe("completed");
    expect(messages.filter(({ status }) => status === "error")).toMatchObject([
      { output: expect.stringMatching(/den[iy]/) },
    ]);
    const first = await api.messages(id, { after: accepted.position, limit: 2 });
    expect([...first.messages, ...(await api.messages(id, { after: first.next })).messages]).toEqual(messages);
  },
);

scenario("the operator reverts, restores and compacts", { env }, async (scene) => {
  const { issue, repo, model, settle } = scene;
  model.script(writes("greeting.txt", "hello\n"), reports("Greet in lower case"));
  await issue.comment("/agent write the greeting");
  await settle();
  const { api, id } = await open(scene);
  const [pull] = repo.pullRequests();

  await api.revert(id);
  await settle();
  expect(pull.file("greeting.txt")).toBeUndefined();
  expect(issue.replies().at(-1)).toContain("The operator asked");
  await api.unrevert(id);
  await settle();
  expect(pull.file("greeting.txt")).toBe("hello\n");

  model.script(says("We greeted the world."));
  await api.compact(id);
  await settle();
  expect(JSON.stringify(model.requests.at(-1))).toContain("Greet in lower case");
  await expect(api.compact(id)).rejects.toMatchObject(refusal(409, "last summarised"));

  model.script(says("Nothing to add."));
  await issue.comment("/agent retry");
  await settle();
  const sent = JSON.stringify(model.requests.at(-1));
  expect(sent).toContain("We greeted the world.");
  expect(sent).not.toContain("Greet in lower case");
  expect(model.requests.at(-1).lastMessage).toContain("write the greeting");
});

scenario(
  "a fork works on a thread and a branch of its own, and takes no approval along",
  {
    env,
    ...policy({ permission: { bash: { "cat *": "ask" } } }),
  },
  async (scene) => {
    const { issue, repo, model, settle } = scene;
    model.script(runs("cat /dev/null"));
    await issue.comment("/agent remember the word walnut, and write it down");
    await settle();
    const { api, id } = await open(scene);
    const early = await api.fork(id);
    expect(early).toMatchObject({ status: "idle", threads: [], runs: [{ status: "cancelled" }] });
    expect(await api.asks(early.id)).toEqual([]);

    model.script(writes("a.txt", "walnut\n"), reports("Write the word down"));
    await api.answer(id, (await api.asks(id))[0].id, { verdict: "always" });
    await settle();
    const before = await api.session(id);
    const replies = issue.replies();
    const fork = await api.fork(id, {}, { idempotencyKey: "fork" });
    expect(fork.forkedFrom).toEqual({ session: id, position: before.position });
    expect((await api.fork(id, {}, { idempotencyKey: "fork" })).id).toBe(fork.id);
    await expect(api.fork(id, { position: before.position + 1 })).rejects.toMatchObject(refusal(400, "ends at"));
    await expect(api.revert(fork.id)).rejects.toMatchObject(refusal(409, "no commit"));

    model.script(runs("cat a.txt"));
    await api.prompt(fork.id, { text: "Copy it" });
    await settle();
    expect(JSON.stringify(model.requests.at(-1))).toContain("remember the word walnut");
    model.script(writes("b.txt", "walnut\n"), reports("Copy the word"));
    await api.answer(fork.id, (await api.asks(fork.id))[0].id, { verdict: "approve" });
    await settle();

    const pulls = repo.pullRequests().sort((a, b) => a.number - b.number);
    expect(pulls.map((pull) => [pull.file("a.txt"), pull.file("b.txt")])).toEqual([
      ["walnut\n", undefined],
      ["walnut\n", "walnut\n"],
    ]);
    const forked = await api.session(fork.id);
    expect(forked.threads).toEqual([3, 4]);
    expect(forked.runs.at(-1).branch).toBe("agent/issue-3");
    expect(await api.session(id)).toEqual(before);
    expect(issue.replies()).toEqual(replies);

    const page = await api.sessions({ limit: 2 });
    expect(page.sessions.map(({ id }) => id)).toEqual([fork.id, early.id]);
    expect((await api.sessions({ cursor: page.next })).sessions[0].id).toBe(id);
  },
);

scenario("a fork of the session on a stranger's pull request pushes none of their code", { env }, async (scene) => {
  const { repo, model, settle } = scene;
  const pull = repo.openPullRequest({ by: "stranger", fork: true, files: { "theirs.txt": "theirs\n" } });
  model.script(says("It adds a file."));
  await pull.comment("/agent explain this");
  await settle();
  const { api, id } = await open(scene);

  model.script(runs("cp theirs.txt ours.txt"), reports("Copy their file"));
  await api.prompt((await api.fork(id)).id, { text: "Copy it" });
  await settle();
  expect(repo.branches().filter((name) => name.startsWith("agent/"))).toEqual(["agent/transcripts"]);
  expect(published(repo, ".patch")).toContain("+theirs");
});

async function webAndWorker(shared) {
  const web = await startServer(shared, "web");
  const worker = await startServer({ ...shared, ANTHROPIC_API_KEY: SECRET }, "worker");
  const close = () => worker.close().finally(web.close);
  return { url: web.url, deliver: postTo(`${web.url}/api/github/webhooks`), idle: web.idle, close };
}

describeWithServers("with web and worker apart", () => {
  test("a reply and an abort reach the run, and the worker's secret is masked, in a fork too", () =>
    play({ env: async () => ({ ...env, ...(await serverBackends()) }), entrance: webAndWorker }, async (scene) => {
      const { issue, repo, model, settle, until } = scene;
      model.script(
        calls("task", { description: "Look around", prompt: "Look.", subagent_type: "general" }),
        says(`It is ${SECRET}.`),
        calls("question", { questions: [{ question: "Which colour?", header: "Colour", options: [] }] }),
        hangs(),
      );
      await issue.comment("/agent paint it");
      const { api, id } = await until(() => open(scene));
      const ask = await until(async () => (await api.asks(id))[0]);
      await api.answer(id, ask.id, { verdict: "reply", text: "Green" });
      await until(() => model.requests.length === 4);
      expect(model.requests[3].lastMessage).toContain("the operator replied: Green");
      await api.abort(id);
      await settle();
      expect(issue.replies()[0]).toContain("**Stopped** by the operator");
      expect(published(repo, ".md")).toContain("Stopped by the operator.");

      for (const session of [id, (await api.fork(id)).id]) {
        const [child] = await api.children(session);
        expect(child).toMatchObject({ agent: "general", description: "Look around" });
        const { messages } = await api.messages(session, { child: child.id });
        expect(messages.at(-1).parts).toEqual([{ type: "text", text: "It is [redacted]." }]);
        expect(JSON.stringify(await api.messages(session))).not.toContain(SECRET);
      }
    }));
});
