import { Webhooks } from "@octokit/webhooks";
import { expect, onTestFinished, test } from "vitest";
import { hasGitHubSchemas } from "../support/github-schemas.ts";
import { describeWith } from "../support/needs.ts";
import { client, eventsOf, fakeForFile } from "./client.ts";

const github = await fakeForFile();

const repo = github.createRepository();
const CREATE_COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";

test("comments are written, edited and reacted to, each with its webhook", async () => {
  const api = client(repo);
  const changes = [];
  onTestFinished(github.onChange(({ event, by }) => changes.push(`${by.login} ${event}`)));
  const events = await eventsOf(async () => {
    const issue = repo.createIssue({ labels: ["bug"] });
    const request = issue.comment("/agent fix it");
    const react = () => api(`POST issues/comments/${request.id}/reactions`, { content: "eyes" });
    expect([(await react()).status, (await react()).status]).toEqual([201, 200]);
    const { json } = await api(`POST issues/${issue.number}/comments`, { body: "Working" });
    await api(`PATCH issues/comments/${json.id}`, { body: "Done" });
    await api(`PATCH issues/${issue.number}`, { title: "Better", state: "closed" });
    expect([issue.reactions(request), issue.replies(), issue.open]).toEqual([["eyes"], ["Done"], false]);
  });
  expect(events).toEqual([
    "issues.opened",
    "issue_comment.created",
    "issue_comment.created",
    "issue_comment.edited",
    "issues.edited",
    "issues.closed",
  ]);
  expect(changes).toContain("countersign[bot] reaction");
});

test("comments come in pages, and `since` goes by the last edit", async () => {
  const issue = repo.createIssue();
  const [first] = ["a", "b", "c"].map((body) => issue.comment(body));
  const list = (query) => client(repo)(`GET issues/${issue.number}/comments?${query}`);
  expect((await list("per_page=2")).headers.get("link")).toContain('per_page=2&page=2>; rel="next"');
  const last = await list("per_page=2&page=2");
  expect(last.json.map(({ body }) => body)).toEqual(["c"]);
  expect(last.headers.get("link")).not.toContain("next");
  github.advanceClock(60_000);
  issue.editComment(first, "edited");
  const since = (await client(repo)(`GET issues/comments/${first.id}`)).json.updated_at;
  expect((await list(`since=${since}`)).json.map(({ body }) => body)).toEqual(["edited"]);
});

test.for([
  [65_536, 201],
  [65_537, 422],
  [0, 422],
])("a comment of %i characters gives %i", async ([length, status]) => {
  const { number } = repo.createIssue();
  expect((await client(repo)(`POST issues/${number}/comments`, { body: "é".repeat(length) })).status).toBe(status);
});

test("a scripted fault strikes once, before or after the write", async () => {
  const issue = repo.createIssue();
  github.failNext(CREATE_COMMENT, 500);
  github.failNext(CREATE_COMMENT, 502, { afterWrite: true });
  const post = async (body) => (await client(repo)(`POST issues/${issue.number}/comments`, { body })).status;
  expect([await post("lost"), await post("kept"), await post("fine")]).toEqual([500, 502, 201]);
  expect(issue.replies()).toEqual(["kept", "fine"]);
});

test("an unknown route and an unused fault fail the test", async () => {
  expect((await client(repo)("GET stargazers")).status).toBe(404);
  github.failNext(CREATE_COMMENT, 500);
  expect(() => github.verify()).toThrow(/Unknown route: GET .*stargazers\nNo request met the 500/);
  expect(() => github.failNext("POST /typo", 500)).toThrow("has no route");
});

test("webhooks are signed, and can be held, reordered and repeated", async () => {
  const issue = repo.createIssue();
  const verifier = new Webhooks({ secret: github.app.webhookSecret });
  const received = [];
  github.webhooks.receiver = async ({ body, headers }) => {
    if (!(await verifier.verify(body, headers["x-hub-signature-256"]))) return 401;
    received.push(JSON.parse(body).comment.body);
    return 200;
  };
  github.webhooks.hold();
  issue.comment("first");
  issue.comment("second");
  await github.webhooks.drained();
  expect(received).toEqual([]);
  github.webhooks.release(([first, second]) => [second, first, second]);
  await github.webhooks.drained();
  github.webhooks.receiver = undefined;
  expect(received).toEqual(["second", "first", "second"]);
  expect(github.webhooks.deliveries.at(-1).statuses).toEqual([200, 200]);
});

describeWith("GitHub's schemas", hasGitHubSchemas, "the schema check", () => {
  test("fails on a request that GitHub does not describe", async () => {
    const { number } = repo.createIssue();
    await client(repo)(`POST issues/${number}/comments`, { body: "Hello", colour: "red" });
    await client(repo)(`GET issues/${number}/comments?since=yesterday`);
    expect(() => github.verify()).toThrow(/body must NOT have additional.*colour.*\n.*query\/since must match format/);
  });

  test("fails on a reply or a webhook that lacks a field", async () => {
    await client(repo)(`GET issues/${repo.createIssue().number}`);
    delete github.requests.at(-1).reply.user.login;
    delete github.webhooks.deliveries.at(-1).payload.sender;
    expect(() => github.verify()).toThrow(
      /reply 200\/user must have required property 'login'.*issues-opened.*sender/s,
    );
  });
});
