import { describe, expect, test } from "vitest";
import { client, eventsOf, fakeForFile } from "./client.ts";

const github = await fakeForFile();

const lines = (changed = []) =>
  Array.from({ length: 50 }, (_, i) => (changed.includes(i + 1) ? "new\n" : `${i}\n`)).join("");
const files = { "a.txt": lines(), "untouched.txt": "same\n" };

test("a pull request needs commits, a free branch and, for a draft, support", async () => {
  const repo = github.createRepository({ files, drafts: false });
  const api = client(repo);
  const open = (more) => api("POST pulls", { title: "Fix", head: "#1-fix", base: "main", ...more });
  expect((await open()).json.errors).toEqual([{ resource: "PullRequest", field: "head", code: "invalid" }]);
  expect((await open({ head: "main" })).text).toContain("No commits between main and main");
  repo.push({ "b.txt": "b\n" }, { branch: "#1-fix" });
  expect((await open({ draft: true })).text).toContain("Draft pull requests are not supported");
  expect((await open()).json).toMatchObject({
    number: 1,
    commits: 1,
    additions: 1,
    user: { login: "countersign[bot]" },
  });
  expect((await open()).text).toContain("A pull request already exists for example:#1-fix.");
  const count = async (query) => (await api(`GET pulls?${new URLSearchParams(query)}`)).json.length;
  expect([await count({ head: "example:#1-fix" }), await count({ head: "example:other" })]).toEqual([1, 0]);
  expect(await eventsOf(() => api("PATCH pulls/1", { body: "Why", state: "closed" }))).toEqual([
    "pull_request.edited",
    "pull_request.closed",
  ]);
  expect([await count({}), await count({ state: "all" })]).toEqual([0, 1]);
  expect(await eventsOf(() => api("PATCH pulls/1", { state: "open" }))).toEqual(["pull_request.reopened"]);
});

test("a fork's pull request follows its branch, merges and closes its issue", async () => {
  const repo = github.createRepository({ files });
  const issue = repo.createIssue();
  const pr = repo.openPullRequest({ fork: true, branch: "main", files: { "b.txt": "b\n" }, body: "Closes #1" });
  expect(await eventsOf(() => pr.push({ "b.txt": "c\n", "a.txt": null }))).toEqual(["pull_request.synchronize"]);
  expect([repo.file("b.txt", "refs/pull/2/head"), repo.file("b.txt")]).toEqual(["c\n", undefined]);
  expect((await client(repo)("GET pulls/2")).json.head).toMatchObject({ label: "contributor:main", sha: pr.head });
  pr.comment("Looks good");
  expect(await eventsOf(() => pr.merge())).toEqual(["pull_request.closed", "issues.closed"]);
  expect([repo.paths(), issue.open]).toEqual([["b.txt", "untouched.txt"], false]);
  expect((await client(repo)("GET pulls/2")).json.merged).toBe(true);
});

describe("review comments", () => {
  const repo = github.createRepository({ files });
  const pr = repo.openPullRequest({ files: { "a.txt": lines([4, 43]) } });
  const api = client(repo);
  const create = (anchor) =>
    api("POST pulls/1/comments", { body: "Why?", commit_id: pr.head, path: "a.txt", ...anchor });

  test.for([
    [{ line: 7 }, '"subject_type":"line"'],
    [{ line: 4, side: "LEFT" }, '"side":"LEFT"'],
    [{ start_line: 40, line: 46 }, '"start_line":40'],
    [{ subject_type: "file" }, '"subject_type":"file"'],
    [{ line: 8 }, "must be part of the diff"],
    [{ start_line: 5, line: 42 }, "same hunk"],
    [{ start_line: 4, line: 4 }, "must precede"],
    [{ subject_type: "file", path: "untouched.txt" }, "Path could not be resolved"],
    [{ line: 4, commit_id: "0".repeat(40) }, "not part of the pull request"],
    [{}, "Invalid request"],
  ])("%j gives %s", async ([anchor, expected]) => {
    expect((await create(anchor)).text).toContain(expected);
  });

  test("a reply goes to a thread's first comment, and is a review without a body", async () => {
    const [root] = pr.review({ body: "One thing", comments: [{ path: "a.txt", line: 4, body: "This" }] });
    const answer = () => api(`POST pulls/1/comments/${root.id}/replies`, { body: "Fixed" });
    expect(await eventsOf(answer)).toEqual(["pull_request_review.submitted", "pull_request_review_comment.created"]);
    expect(github.webhooks.deliveries.at(-2).payload.review.body).toBeNull();
    const { id } = pr.reviewComments().at(-1);
    expect((await api(`POST pulls/1/comments/${id}/replies`, { body: "Again" })).status).toBe(422);
    await api(`PATCH pulls/comments/${id}`, { body: "Really fixed" });
    await api(`POST pulls/comments/${id}/reactions`, { content: "+1" });
    const expected = { body: "Really fixed", in_reply_to_id: root.id, line: 4, reactions: { "+1": 1 } };
    expect((await api(`GET pulls/comments/${id}`)).json).toMatchObject(expected);
    expect((await api("GET pulls/1/comments")).json.at(-1)).toMatchObject(expected);
    expect((await api("GET pulls/1/reviews")).json.at(-2)).toMatchObject({ body: "One thing", state: "COMMENTED" });
  });
});
