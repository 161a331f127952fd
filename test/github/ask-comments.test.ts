import { afterAll, afterEach, expect, test } from "vitest";
import { connectGitHub } from "../../src/github/client.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

const ON_DIFF = "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments";
const KEY = "<!-- countersign:ask -->";
const lines = "line\n".repeat(20);

const hub = await startCheckedGitHub();
const repo = hub.createRepository({ files: { "b.txt": lines }, roles: { owner: "admin", lead: "maintain" } });
afterEach(() => hub.verify());
afterAll(() => hub.close());

function connect(permissions?) {
  const token = hub.mintToken({ permissions });
  return connectGitHub({
    repository: repo,
    apiUrl: hub.url,
    token: async () => token,
    self: async () => ({ login: "countersign[bot]" }),
    patience: { timeoutMs: 30_000, backoffMs: 1 },
  });
}

const openPull = () => repo.openPullRequest({ files: { "a.txt": "a\n", "b.txt": `${lines}more\n` } });
const body = (inReviewThread) => (inReviewThread ? "On the diff" : "Below");
async function ask(thread, more = {}, github = connect()) {
  return github.ensureAskComment(await github.thread(thread.number), { key: "ask", body, ...more });
}

const shared = openPull();
test.each([
  [{ path: "b.txt", line: 18 }, ["b.txt", 18]],
  [{ path: "b.txt", line: 17 }, ["b.txt", undefined]],
  [{ path: "b.txt", line: 22 }, ["b.txt", undefined]],
  [{ path: "a.txt", line: 1 }, ["a.txt", 1]],
  [{ path: "c.txt", line: 1 }, ["a.txt", undefined]],
  [undefined, ["a.txt", undefined]],
])("an ask near %j goes on %j", async (near, anchor) => {
  const { id } = await ask(shared, { near, key: JSON.stringify([near]) });
  const comment = shared.reviewComments().find((each) => each.id === id);
  expect([comment?.path, comment?.line]).toEqual(anchor);
});

test("it is an ordinary comment on an issue, on a closed pull request, on request and after a refusal", async () => {
  const [issue, closed, asked, refused] = [repo.createIssue(), openPull(), openPull(), openPull()];
  closed.close();
  await Promise.all([ask(issue), ask(closed), ask(asked, { asConversation: true })]);
  hub.failNext(ON_DIFF, 422);
  expect(await ask(refused)).toEqual(await ask(refused));
  for (const thread of [issue, closed, asked, refused]) expect(thread.replies()).toEqual([`Below\n\n${KEY}`]);
});

test("it is posted once, through a lost answer, an overlap and a restart", async () => {
  const [pull, github] = [openPull(), connect()];
  hub.failNext(ON_DIFF, 502, { afterWrite: true });
  const [first, second] = await Promise.all([ask(pull, {}, github), ask(pull, {}, github)]);
  expect([second, await ask(pull, { asConversation: true })]).toEqual([first, first]);
  expect(pull.replies()).toEqual([`On the diff\n\n${KEY}`]);
});

test("it is never cut", async () => {
  const issue = repo.createIssue();
  await expect(ask(issue, { body: () => "a".repeat(65_536) })).rejects.toThrow("too long");
  expect(issue.replies()).toEqual([]);
});

test.each([openPull, () => repo.createIssue()])("it is edited, unless it was deleted (%#)", async (open) => {
  const thread = open();
  const comment = await ask(thread);
  await connect().editComment(comment, { key: "ask", body: "Approved" });
  expect(thread.replies()).toEqual([`Approved\n\n${KEY}`]);
  thread.deleteComment(comment);
  await connect().editComment(comment, { key: "ask", body: "Denied" });
  expect(thread.replies()).toEqual([]);
});

hub.setTeam("example/core", { maintainer: "active", reader: "active", lead: "pending" });
test.each([
  ["maintainer", ["write"], true],
  ["maintainer", ["maintain", "admin"], false],
  ["owner", ["maintain"], true],
  ["lead", ["admin"], false],
  ["Maintainer", ["admin", "@MAINTAINER"], true],
  ["maintainer", ["@write", "maintainer"], false],
  ["reader", ["read", "@reader", "@example/core"], false],
  ["maintainer", ["@example/gone", "@Example/Core"], true],
  ["lead", ["@example/core"], false],
  ["owner", ["@example/core"], false],
  ["owner", [], false],
])("%s among %j: %s", async (login, approvers, expected) => {
  expect(await connect({ members: "read" }).isApprover(login, approvers)).toBe(expected);
});

test("a team that we may not see matches nobody", async () => {
  expect(await connect().isApprover("maintainer", ["@example/core"])).toBe(false);
});

test("access is read anew each time", async () => {
  const github = connect();
  repo.setRole("former", "write");
  expect(await github.isApprover("former", ["@former"])).toBe(true);
  repo.setRole("former", "read");
  expect(await github.isApprover("former", ["@former"])).toBe(false);
});
