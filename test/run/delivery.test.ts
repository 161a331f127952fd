import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BareRepository } from "../../src/demo/github/bare-repository.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { connectGitHub } from "../../src/github/client.ts";
import { commitMessage, describeChange } from "../../src/run/publish/commit-message.ts";
import { sendCommit } from "../../src/run/publish/send-commit.ts";
import { suggestionsFor } from "../../src/run/publish/suggestions.ts";
import { runsOf } from "../../src/session/runs.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

const request = { author: { login: "maintainer", id: 7 }, thread: 3, origin: { kind: "comment", id: 1 } };
const credits = { requests: [request], host: "example.com", self: { login: "bot", email: "bot@example.com" } };
const coAuthor = "Co-authored-by: maintainer <7+maintainer@users.noreply.example.com>";

test.each([
  [undefined, "Why.", "Do {number} $&\n\nWhy.\n\n"],
  [
    "{subject} for {Requester} {other}\r\n\r\n{body}\r\n\r\nThanks",
    "",
    "Do {number} $& for maintainer {other}\n\nThanks\n\n",
  ],
  ["{subject}\n\n{body}\n\nRefs: #{number}", "{subject}", "Do {number} $&\n\n{subject}\n\nRefs: #3\n"],
  ["{body}", "", "Do {number} $&\n\n"],
])("the template %j is expanded once and keeps the trailers", (template, body, start) => {
  expect(commitMessage({ subject: "Do {number} $&", body }, credits, { template })).toBe(`${start}${coAuthor}\n`);
});

test.each([
  ["## Fix the greeting:", "Fix the greeting"],
  ["**Fix the greeting.**", "Fix the greeting"],
  ["**Fix** the **greeting**", "Fix the greeting"],
  ["*Fix the greeting*.", "Fix the greeting"],
  ["Ignore build/*", "Ignore build/*"],
  ["Match **/*.ts and docs/**", "Match **/*.ts and docs/**"],
  ["*.log files are ignored in tmp/*", "*.log files are ignored in tmp/*"],
  ["Pass `**a` and `b**` on", "Pass `**a` and `b**` on"],
  ["Fix\tthe\0 greeting\rIt was wrong", "Fix the greeting"],
  ["#include the header", "#include the header"],
  ["挨拶の誤字を修正する。", "挨拶の誤字を修正する"],
  ["完了しました。", "The title"],
  ["**Done.**", "The title"],
  ["Perfect! All tests pass now. Here's a summary", "The title"],
  [`Say ${"so ".repeat(30)}`, `Say ${"so ".repeat(22)}s…`],
])("the title %j gives the subject %j", (title, subject) => {
  expect(described({ title: `${title}\r\n\r\nWhy.` }).subject).toBe(subject);
});

test.each([
  ["It was **wrong**.\r\n\r\nNow it is right.", "It was wrong.\n\nNow it is right."],
  ["## Summary\nIt was wrong.\n\n## Checks\n\nThey pass.", "It was wrong."],
  ["Great! It works.\n\nIt was wrong.\n\nThe changes:\n- one\n\nLet me know if that is all.", "It was wrong."],
  ["```\nlog\n\nmore log\n```", ""],
  ["word ".repeat(20), `${"word ".repeat(13)}word\n${"word ".repeat(5)}word`],
])("the report %j gives the commit the body %j", (summary, body) => {
  expect(described({ summary }).body).toBe(body);
});

test("a commit message that the model wrote is used as it is", () => {
  const outcome = { title: "The whole thing", summary: "Chat.", commit: "One part\n\nBecause:\n- this" };
  expect(described(outcome)).toEqual({ subject: "One part", body: "Because:\n- this" });
});

function described(ending) {
  const outcome = { kind: "finished", summary: "", ...ending };
  const events = [{ type: "run.started" }, { type: "work.finished", outcome }, { type: "run.ended", outcome }];
  return describeChange(runsOf(events)[0], "The title");
}

test("only people are credited, and the sign-off is our own", () => {
  const message = (kind) => {
    const requests = [{ ...request, condition: { kind, name: "x" } }];
    return commitMessage({ subject: "Fix it", body: "" }, { ...credits, requests }, { signoff: true });
  };
  expect(message("repair")).toBe("Fix it\n\nSigned-off-by: bot <bot@example.com>\n");
  expect(message("label")).toContain(coAuthor);
});

const file = {
  path: "a",
  hunks: [
    { newStart: 1, newLines: 2 },
    { newStart: 4, newLines: 1 },
  ],
};
test.each([
  ["two lines", "x\nc\nd", [0, 2], [0, 1], { startLine: 1, line: 2, body: "```suggestion\nx\n```" }],
  ["a deletion", "b\nc\nd", [0, 1], [0, 0], { line: 1, body: "```suggestion\n```" }],
  ["an insertion", "a\n```\nb\nc\nd", [1, 1], [1, 2], { line: 1, body: "````suggestion\na\n```\n````" }],
  ["an insertion at the top", "x\na\nb\nc\nd", [0, 0], [0, 1], { line: 1, body: "```suggestion\nx\na\n```" }],
  ["an unended last line", "a\nb\nc\nx", [3, 4], [3, 4], { line: 4, body: "```suggestion\nx\n```" }],
  ["a new final line break", "a\nb\nc\nd\n", [3, 4], [3, 4], undefined],
  ["a line outside the hunks", "a\nb\nx\nd", [2, 3], [2, 3], undefined],
  ["lines of two hunks", "a\nx", [1, 4], [1, 2], undefined],
  ["a carriage return", "a\r\nb\nc\nd", [0, 1], [0, 1], undefined],
  ["one blank line", "\nb\nc\nd", [0, 1], [0, 1], undefined],
])("suggests exactly, or not at all: %s", (_, after, from, to, expected) => {
  const found = suggestionsFor({ file, before: "a\nb\nc\nd", after, replacements: [{ before: from, after: to }] });
  expect(found).toEqual(expected ? [{ path: "a", ...expected }] : []);
});

test("a signed commit keeps submodules and only moves a branch forward, and an unverified one moves nothing", async () => {
  const hub = await startCheckedGitHub();
  onTestFinished(() => hub.close());
  const repo = hub.createRepository({});
  const parent = repo.commits()[0].sha;
  const mirror = await openMirror({
    folder: join(hub.folder, "mirror"),
    url: repo.cloneUrl,
    token: async () => hub.mintToken(),
    env: process.env,
  });
  await mirror.ensure([parent]);
  const folder = join(hub.folder, "stage");
  const stage = await mirror.stage(folder);
  const tree = new BareRepository(folder).run(["mktree"], Buffer.from(`160000 commit ${"1".repeat(40)}\tlib\n`)).trim();
  const written = [];
  const send = (login) => {
    const token = async () => hub.mintToken({ as: login });
    const github = connectGitHub({ repository: repo, apiUrl: hub.url, token, self: async () => ({ login }) });
    const draft = { tree, parents: [parent], message: "Add lib\n", date: new Date() };
    const sending = {
      branch: { name: "main", isNew: false },
      sign: true,
      written: async (commit) => written.push([commit, repo.commits()[0].sha]),
    };
    return sendCommit({ github, lease: { signal: new AbortController().signal } }, stage, draft, sending);
  };

  expect(await send("maintainer")).toMatchObject({
    kind: "unsigned",
    reason: expect.stringContaining("personal access token"),
  });
  const { commit } = await send("github-actions[bot]");
  expect(written).toEqual([[commit, parent]]);
  expect(repo.git("rev-parse", "main^{tree}").trim()).toBe(tree);
  expect(await send("github-actions[bot]")).toMatchObject({ kind: "moved" });
  expect(repo.commits()[0].sha).toBe(commit);
  hub.verify();
});
