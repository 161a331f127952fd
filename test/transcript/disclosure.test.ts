import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DELETED } from "../../src/session/comments.ts";
import { runsOf } from "../../src/session/runs.ts";
import { finalVerdict } from "../../src/session/verdict.ts";
import { SessionView } from "../../src/session/view.ts";
import { Disclosure, viewOf } from "../../src/transcript/disclosure.ts";
import { step } from "../stream/reader.ts";

const READERS = ["thread", "git", "link", "log"];
const THREAD = "https://github.example.com/acme/app/issues/1";

const journal = (...events) =>
  events.flat().map((event, index) => ({ v: 1, position: index + 1, at: "2026-01-05T09:30:00.000Z", ...event }));
const markers = (value) => [...new Set(JSON.stringify(value).match(/(?<=MARK_)[a-z]+/g) ?? [])].sort();
const call = (id, tool, input = "{}") => ({ type: "call", id, tool, input });
const finished = (id, title, output, more) => ({
  ...{ type: "call.finished", call: id, ms: 1, status: "completed" },
  ...{ title, output, ...more },
});
const request = (id, text, intent = "task") => ({
  ...{ key: `comment-${id}`, intent, text, thread: 1, author: { login: "maintainer", id: 1 } },
  origin: { kind: "comment", id, url: `${THREAD}#issuecomment-${id}` },
});
const begin = (audience, more, asked = request(1, "fix it")) => [
  { type: "run.started", run: "r", request: asked },
  { type: "run.prepared", model: "m", engine: "none", start: { commit: "c" }, transcript: "branch", audience, ...more },
  { type: "checkpoint", tree: "base", after: 0 },
];
const command = (id, text, output = "") => [
  step("", 0, [call(id, "bash", text)]),
  { type: "call.started", call: id, writes: true, title: text },
  finished(id, text, output, { metadata: { exitCode: 0 } }),
];
const ask = (id, permission, text, more) => ({
  type: "ask.opened",
  ask: { id, kind: "call", items: [{ permission, subject: text }], shown: { form: "command", text }, ...more },
});
const posted = (id) => ({ type: "ask.posted", ask: id, comment: { kind: "comment" } });
const edited = { type: "checkpoint", tree: "new", after: 0 };
const gated = (...withheld) => ({ type: "change.gated", withheld });
const ended = (outcome) => ({ type: "run.ended", outcome: { kind: "finished", summary: "", ...outcome } });

const failure = { phase: "verify", command: "MARK_check", exitCode: 1, output: "MARK_printed", ms: 1 };
const names = { first: ["MARK_test"], count: 1 };
/** A marker in every place where the model or a program has a word. */
const work = [
  { type: "setup.started", command: "MARK_setup" },
  { type: "setup.finished", command: "MARK_setup", exitCode: 0, output: "MARK_installed", ms: 1 },
  { type: "setup.reached", hosts: ["MARK_registry"] },
  { type: "message", text: "MARK_briefing", inserts: [{ at: 0, call: call("i", "bash", "MARK_insert") }] },
  finished("i", "MARK_insert", "MARK_inserted"),
  { type: "step.failed", error: "It refused the prompt: MARK_echo" },
  step("MARK_words", 0.5, [{ type: "reasoning", text: "MARK_thought" }, call("b", "batch", "MARK_batch")]),
  { type: "batch.opened", call: "b", calls: [call("b#1", "write", "MARK_content"), call("b#2", "bash", "MARK_line")] },
  { type: "call.changed", call: "b#1", input: "MARK_changed" },
  { type: "call.started", call: "b#1", writes: true, title: "MARK_path" },
  finished("b#1", "MARK_path", "MARK_output", { metadata: { diff: "MARK_diff", todos: ["MARK_todo"] } }),
  { type: "call.denied", call: "b#2", permission: "bash", subject: "MARK_line", reason: "MARK_line" },
  finished("b#2", "MARK_line", "", { attachments: [{ name: "MARK_attachment" }] }),
  finished("b", "batch of 2", "MARK_results"),
  { type: "task.given", occasion: "", to: "child", agent: "general", description: "MARK_description" },
  { type: "message", child: "child", text: "MARK_prompt" },
  { type: "hosts.wanted", hosts: ["MARK_host"], command: "MARK_line" },
  { type: "history.summarised", before: 0, kept: [], summary: "MARK_summary" },
  { type: "notice", text: "The MCP server a failed. MARK_stderr", quotes: true },
  ask("1", "bash", "MARK_asked", { reason: "MARK_reason" }),
  posted("1"),
  ask("2", "bash", "MARK_unposted"),
  { type: "ask.answered", ask: "2", verdict: "withdrawn" },
  ask("3", "push", "", { shown: { form: "output", text: "MARK_printed" } }),
  posted("3"),
  { ...edited, patch: { calls: [], files: [{ path: "MARK_path", diff: "MARK_draft" }], omitted: 0 } },
  { type: "work.finished", outcome: { kind: "finished", summary: "MARK_early" } },
  gated(),
  { type: "tree.proposed", tree: "new" },
  { type: "tree.verified", tree: "new", checks: [failure] },
  {
    ...{ type: "tree.compared", tree: "new", base: { commit: "c" }, untested: "MARK_check" },
    ...{ blamed: { ...failure, failures: names }, inherited: failure, newTests: { result: "fail", failures: names } },
    ...{ altered: { files: { first: [], count: 0 }, failure }, lost: { files: { first: [], count: 0 }, tests: names } },
  },
  ended({ summary: "MARK_report", status: "done" }),
  { type: "patch.kept", reason: "", changes: [] },
  { type: "run.closed" },
];

test.each(READERS)("%s gets the paths, the asks and the report of a restricted session, and its verdict", (reader) => {
  const entries = journal(begin("private"), work, { type: "session.restricted", touched: "mcp" });
  const shown = viewOf(entries, reader);
  expect(markers(shown)).toEqual(["asked", "path", "report"]);
  const [[whole], [outline]] = [runsOf(entries), runsOf(shown)];
  expect([finalVerdict(outline).kind, outline.totals]).toEqual(["checks-failed", whole.totals]);
  expect(viewOf(entries, "operator")).toEqual(entries);
});

test.each(READERS)("%s gets all of any other session, once the gate has run", (reader) => {
  const entries = journal(begin("public"), work);
  expect(markers(viewOf(entries, reader))).toEqual(markers(entries));
});

const approved = (permission, verdict) => [ask("1", permission, ".env"), { type: "ask.answered", ask: "1", verdict }];
const calling = (tool, output = "") => [
  step("", 0, [call("1", tool)]),
  { type: "call.started", call: "1" },
  finished("1", "#1", output),
];

test.each([
  ["a secret in a command", "private", command("1", "echo [redacted]"), "secret"],
  ["a secret in its output", "private", command("1", "env", "KEY=[redacted]"), "secret"],
  ["a secret in a check", "private", [{ type: "tree.verified", checks: [{ output: "[redacted]" }] }], "secret"],
  ["a secret that someone posted", "private", calling("github_read", "[redacted]"), undefined],
  ["our own signed link", "private", command("1", "cat", "(https://example.com/sessions/a-1[redacted])"), undefined],
  ["a signature that looks like a key", "private", [step("", 0, [{ ...call("1", "read"), provider: "[redacted]" }])]],
  ["a withheld file, though it is mended", "private", [gated({ path: "a" }), gated()], "withheld-file"],
  ["an inherited one", "private", [{ type: "run.started", withheld: ["a"] }], "withheld-file"],
  ["an approved read", "private", approved("read", "always"), "guarded-file"],
  ["an approved path on the machine", "private", approved("external_directory", "approve"), "guarded-file"],
  ["a refused read", "private", approved("read", "deny"), undefined],
  ["an approved edit", "private", approved("edit", "approve"), undefined],
  ["a tool of the repository's", "private", calling("docs_search"), undefined],
  ["in an older journal, a tool that may be the operator's", undefined, calling("docs_search"), "mcp"],
  ["in an older journal, one of our own", undefined, calling("grep"), undefined],
])("%s", (_, audience, events, restriction) => {
  const later = [{ type: "history.reset" }, { type: "session.forked" }, ...begin("private")];
  expect(new Disclosure(journal(begin(audience), events, later)).restriction).toBe(restriction);
});

test("the released version's session is shown in full", () => {
  const text = readFileSync(new URL("../fixtures/run-v1.jsonl", import.meta.url), "utf8");
  const entries = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(viewOf(entries, "link").filter(({ outlined }) => outlined)).toEqual([]);
});

const ran = command("1", "MARK_line", "MARK_output");
const both = ["line", "output"];

test.each([
  ["public, at work", [begin("public"), ran], []],
  ["of an older version, at work", [begin(undefined), ran], []],
  ["public, gated", [begin("public"), ran, edited, gated()], both],
  ["public, repairing after the gate", [begin("public"), edited, gated(), ran], []],
  ["public, ended with no change", [begin("public"), ran, ended()], both],
  ["public, given up before the gate", [begin("public"), ran, edited, ended(), begin("public"), ended()], []],
  ["private, at work", [begin("private"), ran], both],
  ["private, with a call that is not judged yet", [begin("private"), ran.slice(0, 1)], []],
  ["with a stored transcript", [begin("private", { transcript: "store" }), ran, ended()], []],
])("the link and the log of a run that is %s", (_, events, shown) => {
  for (const reader of ["link", "log"]) expect(markers(viewOf(journal(...events), reader))).toEqual(shown);
});

test("a write that the rules deny is shown to nobody, and the rest of its session is", () => {
  const entries = journal(
    begin("private"),
    step("MARK_words", 0, [call("1", "batch", "MARK_content")]),
    { type: "batch.opened", call: "1", calls: [call("1#1", "bash", "MARK_content")] },
    { type: "call.denied", call: "1#1", permission: "edit", subject: "locked", reason: "" },
    finished("1#1", "echo MARK_content > locked", ""),
    finished("1", "batch of 1", ""),
    ran,
  );
  for (const reader of READERS) expect(markers(viewOf(entries, reader))).toEqual([...both, "words"]);
});

test("output streams in a private repository until it holds a secret, and never in a public one", () => {
  const streamed = (audience) => {
    const disclosure = new Disclosure(journal(begin(audience)));
    return ["a", "[redacted]", "b"].filter((text) => disclosure.streams({ type: "call.output", text }, "link"));
  };
  expect([streamed("private"), streamed("public")]).toEqual([["a"], []]);
});

const [ASKED, POSTED] = ['MARK_request, which is "long" enough to be known', "MARK_comment is the password for it"];
const quote = (id, text) => `<comment by="reader" url="${THREAD}#issuecomment-${id}">\n${text}\n</comment>`;
const briefing = `<issue number="1" by="reader">\nMARK_issue\n</issue>\n\n${quote(2, POSTED)}\n\n<request by="maintainer">\n${ASKED}\n</request>\n\n@a:\n\n\n@b:\n`;
const inserts = [briefing.indexOf("\n\n@b"), briefing.length].map((at, id) => ({ at, call: call(`${id}`, "read") }));
const talk = [
  ...begin("private", {}, { ...request(1, ASKED), seen: { title: "MARK_issue", body: "MARK_issue" } }),
  { type: "message", text: briefing, asked: ASKED, request: request(1, ASKED), inserts },
  finished("0", "a", "first file"),
  finished("1", "b", "second file"),
  step(`They say: ${POSTED}`, 0, [call("1", "github_read"), call("2", "task", JSON.stringify({ prompt: ASKED }))]),
  finished("1", "#1", `${quote(2, POSTED)}\n\n${quote(3, "MARK_other")}`),
  { type: "task.given", occasion: "", to: "child", agent: "general", description: "" },
  { type: "message", child: "child", text: `Do this: ${ASKED}` },
  { type: "ask.answered", ask: "1", verdict: "deny", text: "MARK_no", request: request(4, "MARK_no", "deny") },
  finished("2", "task", "Not run. maintainer denied it, saying: MARK_no\nDo not."),
];

test.each(["git", "log"])("%s gets links in the place of people's words", (reader) => {
  const shown = viewOf(journal(talk), reader);
  expect(markers(shown)).toEqual([]);
  for (const id of [1, 2, 4]) expect(JSON.stringify(shown)).toContain(`(See ${THREAD}#issuecomment-${id} for`);
});

test.each([
  [1, ASKED, "request"],
  [2, POSTED, "comment"],
  [4, "MARK_no", "no"],
])("deleted comment %i leaves every reader's view and every history, and the rest stays", (id, text, name) => {
  const entries = journal(talk, { type: "comment.deleted", url: `${THREAD}#issuecomment-${id}`, texts: [text] });
  const rest = markers(talk).filter((each) => each !== name);
  for (const reader of ["operator", "link", "thread"]) expect(markers(viewOf(entries, reader))).toEqual(rest);
  // The Action stores the operator's view, and must get the same history from it.
  for (const stored of [entries, viewOf(entries, "operator")]) {
    const { history, children, run } = new SessionView(stored);
    const wordings = history.messages.map((message) => history.wordingOf(message));
    expect(markers([history.messages, wordings, children.get("child").history.messages, run.task])).toEqual(rest);
    expect(history.messages[0].text).toMatch(/<\/request>\n\n@a:\nfirst file\n\n@b:\nsecond file$/);
  }
});

test("deleting a copy of the request does not take the request with it, and nor is a later comment touched", () => {
  const deleted = { type: "comment.deleted", url: `${THREAD}#issuecomment-9`, texts: [ASKED, POSTED] };
  const { history } = new SessionView(journal(talk, deleted, step(POSTED)));
  expect(markers(history.messages[0])).toEqual(["comment", "issue", "request"]);
  expect(markers(history.messages.at(-1))).toEqual(["comment"]);
});

test("a deleted request leaves the briefing of its retry, and a review's is linked", () => {
  const again = { type: "message", text: "<request>\nOn MARK_focus\n</request>", asked: "On MARK_focus" };
  const started = begin("private", {}, request(1, "MARK_focus"));
  const deleted = { type: "comment.deleted", url: `${THREAD}#issuecomment-1`, texts: ["MARK_focus"], requested: true };
  const retried = journal(started, { ...again, request: request(2, "", "retry") }, deleted);
  expect(markers([viewOf(retried, "operator"), new SessionView(retried).history.messages])).toEqual([]);
  expect(markers(viewOf(journal(started, again), "git"))).toEqual([]);
});

test("a summary goes with a comment that it may repeat, and an older journal's comment is known by its words", () => {
  const entries = journal(
    { type: "message", text: '<comment by="reader">\nMARK_old\n</comment>' },
    { type: "history.summarised", before: 1, kept: [{ index: 0, whole: true }], summary: "It is MARK_retold." },
    { type: "comment.deleted", texts: ["MARK_old"], summarised: true },
  );
  const { messages, recap } = new SessionView(entries).history;
  expect(markers([messages, recap, viewOf(entries, "operator")])).toEqual([]);
  expect(messages[0].text).toContain(DELETED);
});

test.each([
  [false, []],
  [true, ["findings", "words"]],
])("a triage commits its words only if a writer opened the thread: %s", (byWriter, shown) => {
  const entries = journal(
    begin("public", {}, request(1, "", "triage")),
    { type: "message", text: '<issue number="1" by="reader">\nMARK_issue\n</issue>', byWriter },
    { type: "message", child: "c", text: '<pull-request number="2" by="reader">\nMARK_candidate\n</pull-request>' },
    step("", 0, [call("1", "read")]),
    finished("1", "MARK_words", ""),
    ended({ summary: "MARK_findings", result: { summary: "MARK_findings" } }),
  );
  expect(markers(viewOf(entries, "git"))).toEqual(shown);
});
