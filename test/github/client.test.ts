import { Probot } from "probot";
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { canWrite } from "../../src/github/api/roles.ts";
import { openApp } from "../../src/github/app.ts";
import { connectGitHub } from "../../src/github/client.ts";
import { fenced } from "../../src/github/text/markdown.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

const BOT = "countersign[bot]";
const COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
const EDIT = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";
const OPEN = "POST /repos/{owner}/{repo}/pulls";
const READ = "GET /repos/{owner}/{repo}";
const MINT = "POST /app/installations/{installation_id}/access_tokens";
const KEY = "<!-- countersign:run -->";

const hub = await startCheckedGitHub();
const repo = hub.createRepository({ files: { "a.txt": "a\n" }, drafts: false });
afterEach(() => hub.verify());
afterAll(() => hub.close());

function connect() {
  const token = hub.mintToken();
  return connectGitHub({
    repository: repo,
    apiUrl: hub.url,
    token: async () => token,
    self: async () => ({ login: BOT }),
    patience: { timeoutMs: 30_000, backoffMs: 1 },
  });
}

const say = (github, thread, body, key = "run") => github.ensureComment({ thread: thread.number }, { key, body });

async function routesOf(work) {
  const before = hub.requests.length;
  await work();
  return hub.requests.slice(before).map(({ route }) => route);
}

describe("a keyed comment", () => {
  test("is edited in one request, and repeated in none", async () => {
    const [github, issue] = [connect(), repo.createIssue()];
    await say(github, issue, "Working");
    expect(await routesOf(() => say(github, issue, "Done"))).toEqual([EDIT]);
    expect(await routesOf(() => say(github, issue, "Done"))).toEqual([]);
    expect(issue.replies()).toEqual([`Done\n\n${KEY}`]);
  });

  test("is found by another process, past the first page", async () => {
    const issue = repo.createIssue();
    for (let n = 0; n < 101; n++) issue.comment("+1");
    const first = await say(connect(), issue, "Working");
    expect(await say(connect(), issue, "Done")).toEqual(first);
    expect(issue.replies()).toEqual([`Done\n\n${KEY}`]);
  });

  test("is not confused with a copy of its key, or with another run's", async () => {
    const [github, issue] = [connect(), repo.createIssue()];
    issue.comment(KEY, { by: "reader" });
    await say(github, issue, KEY, "other -->");
    await say(github, issue, "Ours");
    expect(issue.comments().map(({ body }) => body)).toEqual([
      KEY,
      `${KEY}\n\n<!-- countersign:other%20--%3E -->`,
      `Ours\n\n${KEY}`,
    ]);
  });

  test("is created once by writes that overlap, and the last one stands", async () => {
    const [github, issue] = [connect(), repo.createIssue()];
    await Promise.all(["1", "2", "3"].map((body) => say(github, issue, body)));
    expect(issue.replies()).toEqual([`3\n\n${KEY}`]);
  });

  test.each([true, false])("is posted once through a 502 (written: %s)", async (afterWrite) => {
    const issue = repo.createIssue();
    hub.failNext(COMMENT, 502, { afterWrite });
    await say(connect(), issue, "Once");
    expect(issue.replies()).toEqual([`Once\n\n${KEY}`]);
  });

  test("can be written after an outage that failed a write", async () => {
    const [github, issue] = [connect(), repo.createIssue()];
    await say(github, issue, "Working");
    hub.failNext(EDIT, 503, { times: 4, afterWrite: true });
    await expect(say(github, issue, "Testing")).rejects.toMatchObject({ status: 503 });
    await say(github, issue, "Working");
    expect(issue.replies()).toEqual([`Working\n\n${KEY}`]);
  });

  test("is cut to fit, and keeps its key", async () => {
    const issue = repo.createIssue();
    await say(connect(), issue, fenced(`${"log ".repeat(50)}\n`.repeat(500)));
    expect(issue.replies()[0].slice(-100)).toMatch(/\n```\n\n\*The rest was cut.*\n\n<!-- countersign:run -->$/);
  });
});

test("a pull request's threads are read, answered and acknowledged", async () => {
  const github = connect();
  const pull = repo.openPullRequest({ files: { "a.txt": "b\n" }, branch: "change" });
  const comment = pull.comment("First");
  hub.advanceClock(1000);
  const [root] = pull.review({ body: "Second", comments: [{ path: "a.txt", line: 1, body: "Third" }] });
  hub.advanceClock(1000);
  const place = { thread: pull.number, replyTo: root.id };
  await github.ensureComment(place, { key: "run", body: "Working" });
  await connect().ensureComment(place, { key: "run", body: "Done" });

  const thread = await github.thread(pull.number);
  expect(thread).toMatchObject({ open: true, pull: { fork: false, head: { branch: "change", commit: pull.head } } });
  expect(await github.discussion(thread)).toMatchObject([
    { kind: "comment", body: "First", author: "maintainer", ours: false },
    { kind: "review", body: "Second" },
    { kind: "review-comment", body: "Third", root: root.id, path: "a.txt", line: 1 },
    { kind: "review-comment", body: `Done\n\n${KEY}`, root: root.id, ours: true },
  ]);

  await github.react(pull.number, { kind: "thread" });
  await github.react(pull.number, { kind: "comment", id: comment.id });
  await github.react(pull.number, { kind: "review-comment", id: root.id });
  await github.react(pull.number, { kind: "comment", id: 1 });
  expect([pull.reactions(), pull.reactions(comment), pull.reactions(root)]).toEqual([["eyes"], ["eyes"], ["eyes"]]);
});

test("a long discussion keeps its beginning and its end", async () => {
  const [github, issue] = [connect(), repo.createIssue()];
  for (let n = 1; n <= 1150; n++) issue.comment(`${n}`);
  const bodies = (await github.discussion(await github.thread(issue.number))).map(({ body }) => body);
  expect([bodies.length, bodies[99], bodies[100], bodies.at(-1)]).toEqual([950, "100", "301", "1150"]);
});

test("a fork's pull request is known as one, and is not taken for our branch's", async () => {
  const pull = repo.openPullRequest({ files: { "a.txt": "c\n" }, fork: true, branch: "fix" });
  expect((await connect().thread(pull.number)).pull.fork).toBe(true);
  expect(await connect().findPullRequest("fix")).toBeUndefined();
});

test("a pull request is opened once, through a lost answer and without drafts", async () => {
  const head = "feat(ui)/#12,a@b";
  const pull = { head, base: "main", title: "t".repeat(300), body: "b".repeat(70_000), draft: true };
  repo.push({ "b.txt": "b\n" }, { branch: head });
  const opened = await connect().ensurePullRequest(pull);
  expect(await connect().ensurePullRequest(pull)).toEqual(opened);

  repo.push({ "c.txt": "c\n" }, { branch: "lost" });
  hub.failNext(OPEN, 502, { afterWrite: true });
  await connect().ensurePullRequest({ ...pull, head: "lost", body: "", draft: false });
  expect(repo.pullRequests().slice(-2)).toMatchObject([
    { branch: head, draft: false, number: opened.number },
    { branch: "lost" },
  ]);
  await expect(connect().ensurePullRequest({ ...pull, head: "gone", draft: false })).rejects.toMatchObject({
    status: 422,
  });
});

test.each([
  ["admin", true],
  ["maintain", true],
  ["write", true],
  ["triage", false],
  ["read", false],
])("the role %s is read as it stands", async (role, writes) => {
  repo.setRole("member", role);
  expect(await connect().role("member")).toBe(role);
  expect(canWrite(role)).toBe(writes);
});

test("an account that is no user has no role", async () => expect(await connect().role("Copilot")).toBe("none"));

test("a short rate limit is waited out, and a long one is reported", async () => {
  const [github, issue] = [connect(), repo.createIssue()];
  hub.failNext(COMMENT, 403, { headers: { "retry-after": "0" } });
  await say(github, issue, "Patient");
  expect(issue.replies()).toHaveLength(1);
  hub.failNext(READ, 429, { headers: { "retry-after": "600" } });
  await expect(github.repository()).rejects.toThrow("Try again in 10 min");
  hub.failNext(READ, 403);
  await expect(github.repository()).rejects.toMatchObject({ status: 403 });
});

describe("the App", () => {
  const open = (appId = hub.app.id) =>
    openApp(new Probot({ appId, privateKey: hub.app.privateKey, baseUrl: hub.url, logLevel: "fatal" }), hub.url);

  test("shares one token per repository, renews it after a 401, and gives git a new one", async () => {
    const app = await open();
    const github = app.connect(repo);
    expect(await routesOf(() => Promise.all([github.repository(), app.connect(repo).repository()]))).toEqual([
      MINT,
      READ,
      READ,
    ]);
    expect(hub.requests.at(-3).body).toEqual({ repository_ids: [repo.id] });
    hub.advanceClock(61 * 60_000);
    expect(await routesOf(() => github.repository())).toEqual([READ, MINT, READ]);
    expect(await routesOf(() => github.gitToken())).toEqual([MINT]);
    expect(await github.self()).toEqual({ login: BOT, email: expect.stringMatching(/^\d+\+countersign\[bot\]@/) });
  });

  test("names the setting when it cannot sign in", () => expect(open(1)).rejects.toThrow("Check APP_ID"));

  test("does not take a missing installation for a missing role", async () => {
    const github = (await open()).connect({ ...repo, installation: 1 });
    await expect(github.role("maintainer")).rejects.toThrow("Check that the App is installed");
  });
});
