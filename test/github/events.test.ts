import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { explainEvent } from "../../src/cli/explain/event.ts";
import { parseEvent } from "../../src/github/events/parse.ts";

const user = { login: "maintainer", id: 7, type: "User" };
const repository = { id: 3, name: "shop", owner: { login: "acme" } };
const written = (body, more = {}) => ({ id: 50, body, html_url: "https://example.com/50", user, ...more });
const parse = (name, payload) =>
  parseEvent(name, { repository, installation: { id: 9 }, sender: user, ...payload }, { slug: "countersign" });

const comment = (body, more) => ({ action: "created", issue: { number: 1 }, comment: written(body, more) });
const inline = (body, more) => ({ action: "created", pull_request: { number: 1 }, comment: written(body, more) });
const review = (body) => ({ action: "submitted", pull_request: { number: 1 }, review: written(body) });
const opened = (field, body) => ({ action: "opened", [field]: written(body, { number: 1 }) });

test("a comment becomes a request", () => {
  expect(parse("issue_comment", comment("/agent fix it"))).toEqual({
    kind: "request",
    repository: { id: 3, owner: "acme", name: "shop", installation: 9 },
    request: {
      key: "comment-50",
      intent: "task",
      text: "fix it",
      author: { login: "maintainer", id: 7 },
      thread: 1,
      origin: { kind: "comment", id: 50, url: "https://example.com/50" },
    },
    reason: "maintainer gave a task on #1.",
  });
});

test.each([
  ["issues", opened("issue", "/agent fix it"), { key: "thread-3-1", origin: { kind: "thread" } }],
  ["pull_request", opened("pull_request", "/agent review"), { key: "thread-3-1", intent: "review" }],
  ["pull_request_review", review("/agent fix it"), { key: "review-50", origin: { kind: "review", id: 50 } }],
  [
    "pull_request_review_comment",
    inline("/agent fix it", { path: "a.ts", line: 4, diff_hunk: "@@" }),
    { key: "review-comment-50", origin: { root: 50, path: "a.ts", line: 4, hunk: "@@" } },
  ],
  [
    "pull_request_review_comment",
    inline("approve\r\n", { in_reply_to_id: 40, line: null }),
    { intent: "approve", bare: true, origin: { root: 40 } },
  ],
  ["issue_comment", comment("/agent stop", { user: null }), { author: { login: "maintainer" } }],
])("%s carries a command (%#)", (name, payload, request) => expect(parse(name, payload)).toMatchObject({ request }));

test.each([
  ["issue_comment", { ...comment("/agent approve"), action: "edited" }, "issue_comment.edited"],
  ["issue_comment", comment("/agent x", { user: { login: "countersign[bot]" } }), "is a bot"],
  ["issue_comment", comment("/agent is unavailable", { user: { login: "Copilot", type: "Bot" } }), "is a bot"],
  ["issue_comment", { ...comment("/agent x"), sender: { login: "updater[bot]" } }, "is a bot"],
  ["issue_comment", { ...comment("/agent x", { user: null }), sender: null }, "no author"],
  ["issue_comment", { ...comment("/agent x"), issue: {} }, "issue.number"],
  ["issue_comment", { ...comment("/agent x"), repository: {} }, "names no repository"],
  ["issue_comment", comment(5), "comment.body"],
  ["pull_request_review", review(null), "No line begins"],
  ["pull_request_review_comment", inline("approve"), "No line begins"],
  ["push", {}, "this is push"],
])("%s is ignored (%#)", (name, payload, reason) =>
  expect(parse(name, payload)).toEqual({ kind: "ignore", reason: expect.stringContaining(reason) }),
);

test("the description of an issue that was transferred here is no new command", () => {
  const trigger = parse("issues", { ...opened("issue", "/agent x"), changes: { old_issue: {} } });
  expect(trigger).toMatchObject({ request: { intent: "stop", condition: { kind: "transfer" } } });
  expect(trigger).not.toHaveProperty("also");
});

const at = "2030-01-02T03:04:05Z";
const closed = (field, more) => ({ action: "closed", [field]: { number: 1, closed_at: at, ...more } });

test.each([
  ["issue_comment", comment("/agent approve", { created_at: at }), { at }],
  ["pull_request_review", { ...review(""), review: written("/agent approve", { submitted_at: at }) }, { at }],
  ["issues", closed("issue"), { intent: "stop", closure: "closed", origin: { kind: "thread" }, at }],
  ["pull_request", closed("pull_request", { merged: false }), { closure: "closed" }],
  [
    "pull_request",
    { ...closed("pull_request", { merged: true }), sender: { login: "queue[bot]" } },
    { closure: "merged" },
  ],
  ["issues", { ...closed("issue"), sender: null }, { author: { login: "ghost" } }],
])("%s says when, and how a thread closed (%#)", (name, payload, request) =>
  expect(parse(name, payload)).toMatchObject({ request }),
);

test("a verdict in a description only gets a reply that says why", () => {
  const payload = { action: "opened", pull_request: written("/agent approve", { number: 1, draft: true }) };
  const text = expect.stringContaining("only in a comment");
  expect(parse("pull_request", payload).request).toMatchObject({ intent: "help", text });
});

test("each closing has one key", () => {
  const key = (closed_at) => parse("issues", closed("issue", { closed_at })).request.key;
  expect(new Set([key(at), key(at), key("2030-01-02T03:04:06Z")]).size).toBe(2);
});

test.each([null, 5, "text", []])("the payload %j is malformed", (payload) =>
  expect(parseEvent("issues", payload, { slug: "countersign" }).reason).toContain("malformed"),
);

describe("explain event", () => {
  async function saved(content) {
    const folder = await mkdtemp(join(tmpdir(), "payload-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    await writeFile(join(folder, "event.json"), content);
    return join(folder, "event.json");
  }

  test("reads a minimal payload with a BOM", async () => {
    const payload = { action: "created", issue: { number: 1 }, comment: { body: "@countersign stop" }, sender: user };
    expect(await explainEvent("issue_comment", await saved(`\uFEFF${JSON.stringify(payload)}`))).toEqual({
      intent: "stop",
      reason: 'maintainer gave the command "stop" on #1.',
    });
  });

  test("names what is wrong with the file", async () => {
    const path = await saved("{oops");
    await expect(explainEvent("issues", path)).rejects.toThrow(`${path} is not JSON`);
    await expect(explainEvent("issues", `${path}.gone`)).rejects.toThrow(/Cannot read .*ENOENT/);
  });
});

const handed = (action, field, more) => ({ action, [field]: written("", { number: 1, user: null }), ...more });

test.each([
  ["issues", handed("labeled", "issue", { label: { name: "Go" } }), { kind: "label", name: "Go" }],
  ["pull_request", handed("labeled", "pull_request", { label: { name: "Go" } }), { kind: "label", name: "Go" }],
  ["issues", handed("assigned", "issue", { assignee: { login: "other" } }), { kind: "assignee", name: "other" }],
])("%s %j is the sender's task, on a condition that is unmet by default", async (name, payload, condition) => {
  expect(parse(name, payload).request).toMatchObject({ intent: "task", author: { login: "maintainer" }, condition });
  expect(parse(name, { ...payload, sender: { login: "labeler[bot]" } }).kind).toBe("ignore");
  expect(parse(name, { ...payload, label: null, assignee: null }).reason).toContain("malformed");

  const folder = await mkdtemp(join(tmpdir(), "countersign-event-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "event.json"), JSON.stringify({ ...payload, sender: user }));
  expect(await explainEvent(name, join(folder, "event.json"))).toEqual({
    intent: "ignore",
    reason: expect.stringContaining(`triggers.${condition.kind}`),
  });
});
