import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { renderJsonLines } from "../../src/transcript/json-lines.ts";
import { inline, prose } from "../../src/transcript/markdown/markup.ts";
import { renderMarkdown } from "../../src/transcript/markdown/render.ts";

const journal = (...events) =>
  events.map((event, index) => ({ v: 1, position: index + 1, at: new Date(index * 5000).toISOString(), ...event }));
const usage = { input: 1200, output: 80, reasoning: 0, cacheRead: 300, cacheWrite: 0 };
const step = (parts, cost) => ({
  type: "step",
  model: "p/m",
  agent: "build",
  ms: 9,
  finish: "stop",
  usage,
  parts,
  cost,
});
const call = (id, tool, input) => ({ type: "call", id, tool, input });
const finished = (call, title, output, more) => {
  return { type: "call.finished", call, title, output, status: "completed", ms: 40, ...more };
};

const checkpoint = (calls, ...files) => {
  const patch = { calls, files: files.map((file) => ({ status: "added", diff: "", ...file })), omitted: 0 };
  return { type: "checkpoint", patch };
};

/** A run in which `say` supplies every piece of outside text. */
function run(say) {
  const origin = { kind: "comment", id: 1, url: "https://example.com/o/r/issues/7#issuecomment-1" };
  const author = { login: say("maintainer"), id: 1 };
  const request = { key: "a", intent: "task", text: say("fix the sum"), author, thread: 7, origin };
  const commit = "c0ffee1".padEnd(40, "0");
  return journal(
    { type: "run.started", run: "r1", request },
    { type: "run.prepared", model: say("p/m"), engine: "docker", start: { commit: "ba5eba11", branch: say("main") } },
    { type: "setup.finished", command: say("npm ci"), exitCode: 0, output: say("\x1b[32madded\x1b[0m\r\n"), ms: 2100 },
    { type: "message", text: say("Issue 7: the sum is wrong"), request },
    { type: "step.failed", error: say("429 Too Many Requests"), retryInMs: 2000 },
    step(
      [
        { type: "reasoning", text: say("Reproduce it first.") },
        call("1", say("bash"), say('{"command":"npm test"}')),
        call("2", "read", say('{"filePath":".env"}')),
      ],
      0.01,
    ),
    { type: "call.denied", call: "2", subject: say(".env"), reason: say("Environment files often hold secrets.") },
    finished("2", say(".env"), say("Denied."), { status: "error" }),
    finished("1", say("npm test"), say("1 failing"), { metadata: { exitCode: 1 } }),
    { type: "message", text: say("Keep it small"), request: { ...request, key: "b", text: say("Keep it small") } },
    step([{ type: "text", text: say("`sum` subtracts:\n```js\na - b\n```") }, call("1", "edit", "{")], 0.02),
    finished("1", "sum.js", say("Edited."), { metadata: { diff: say("-a - b\n+a + b") } }),
    { type: "agent.chosen", agent: say("build"), model: say("p/m") },
    step([call("1", "task", "{}")], 0),
    { type: "task.given", occasion: "root/3/1", to: "c", agent: say("general"), description: say("Add a test") },
    { ...step([{ type: "text", text: say("Adding it.") }, call("1", "write", "{}")], 0), child: "c" },
    { type: "call.started", call: "1", writes: true, child: "c" },
    finished("1", "sum.test.js", say("Written."), { child: "c" }),
    checkpoint([{ child: "c", call: "1" }], { path: say("sum.test.js"), diff: say("+test()\n"), cut: true }),
    finished("1", "Add a test", say("Added.")),
    {
      type: "ask.opened",
      ask: {
        id: "1a2b3c4d",
        kind: "call",
        items: [
          {
            permission: "bash",
            subject: say("npm publish"),
            always: say("npm publish *"),
            rule: { pattern: say("npm *"), source: say(".github/agent.yml"), because: say("It runs scripts.") },
          },
        ],
        shown: { form: "command", text: say("npm publish\u200B"), workdir: say("web") },
        reason: say("To release it."),
      },
    },
    { type: "ask.posted", ask: "1a2b3c4d", comment: { url: origin.url } },
    { type: "run.parked" },
    { type: "ask.answered", ask: "1a2b3c4d", verdict: "always", by: "maintainer", text: say("Go on."), request },
    { type: "hosts.wanted", hosts: [say("example.com")], command: say("npm publish") },
    { type: "budget.extended", limit: "usd" },
    { type: "change.gated", withheld: [{ path: `${say(".env")}.local`, reason: say("It holds a secret.") }] },
    { type: "notice", text: say("The fix was not tested.") },
    { type: "run.ended", outcome: { kind: "finished", summary: say("Fixed:\n- `sum` adds\n- a_b is <unchanged>") } },
    {
      type: "commit.written",
      commit,
      branch: say("agent/issue-7"),
      changes: [{ path: say("sum.js"), status: "modified", additions: 1 }],
    },
    { type: "commit.pushed", commit, branch: say("agent/issue-7") },
    { type: "pull.opened", number: 8, url: "https://example.com/o/r/pull/8" },
  );
}

test("tells a whole run", async () => {
  await expect(renderMarkdown(run((text) => text))).toMatchFileSnapshot("whole-run.txt");
});

/** What outside text must not be able to change: headings, links, images, emphasis and HTML tags. */
function structure(node) {
  if (node.type === "html") return node.value.match(/<[^>]*>/g);
  const free = ["text", "code", "inlineCode", "paragraph", "break", "list", "listItem"].includes(node.type);
  return [...(free ? [] : [node.type]), ...(node.children ?? []).flatMap(structure)];
}

test("outside text stays text", () => {
  const marks = ["`", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", "\t", "\\", "- ", "1. ", "---", "===", "# ", "> "];
  const markup = ["</details>", "<img src=x>", "<!--", "![a](b)", "[a]: b", "**", "_", "https://example.com/", "a"];
  const outside = fc.string({ unit: fc.constantFrom(...marks, ...markup), maxLength: 12 });
  const expected = structure(fromMarkdown(renderMarkdown(run(() => "a"))));
  const property = fc.property(outside, (text) => {
    const entries = run((usual) => (usual === "maintainer" ? usual : `${text}a`));
    expect(structure(fromMarkdown(renderMarkdown(entries)))).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
}, 30_000);

test.each([
  [[step([])], "**Cost:** unknown"],
  [[step([], 1.5), step([])], "**Cost:** at least $1.50"],
  [[step([call("1", "bash", "{}")])], "no result was recorded"],
  [[finished("1", "sleep 9", "", { metadata: { exitCode: null } })], "killed"],
  [[finished("1", "a", `${"a".repeat(30_000)}z`)], "10001 characters are only in the JSON Lines transcript"],
  [[{ type: "message", text: "a local prompt" }], "## Request\n\n> a local prompt"],
  [[{ type: "run.ended", outcome: { kind: "cancelled", by: "reader" } }], "**Stopped**\n\nStopped by reader."],
  [[{ type: "run.setback", error: "No answer." }], "taken up again:\n\n> No answer."],
  [
    [{ type: "review.posted", title: "2 findings", url: "https://example.com/r" }],
    "[2 findings](https://example.com/r)",
  ],
  [[{ type: "review.dropped", reason: "The head moved." }], "dropped:\n\n> The head moved."],
  [[{ type: "reversal.done", key: "k", action: "undo", commit: "c0ffee123" }], "**Undone**, in commit `c0ffee1`."],
  [[{ type: "run.ended", outcome: { kind: "failed", reason: "Setup failed." } }], "**Failed**\n\nSetup failed."],
  [[{ type: "patch.kept", reason: "Refused.", changes: [{ path: "a.png", status: "added" }] }], "added, binary"],
  [[{ type: "ask.answered", ask: "a", verdict: "expired" }], "**Expired** (`a`)."],
  [[{ type: "ask.answered", ask: "a", verdict: "approve", releasedBy: "b" }], "through `always` on `b`"],
  [[{ type: "pull.opened", number: 8, url: "javascript:a" }], "Opened pull request #8."],
])("case %#: says what happened", (events, expected) => {
  expect(renderMarkdown(journal({ type: "run.started", run: "r" }, ...events))).toContain(expected);
});

test.each([
  ["```c#\nif (a)\n  b();\n```\nAfter", "```c#\nif (a)\n  b();\n```\nAfter"],
  ["``` js\n  a\n````\nAfter", "```js\n  a\n```\nAfter"],
  ['```py title="a.py"\n  a\n```\nAfter', 'py title="a.py"  \n```\n  a\n```\nAfter'],
  ["```merMATHmaid\na\n```", "```\na\n```"],
  ["- a\n  - b\n- c", "- a  \n\u00a0\u00a0\\- b  \n- c"],
  ["\n  if a:\n\tb", "\u00a0\u00a0if a:  \n\u00a0\u00a0\u00a0\u00a0b"],
])("prose keeps its code and its indentation: %j", (text, expected) => {
  expect(prose(text)).toBe(expected);
});

test("JSON Lines hold everything but the bytes of attachments", () => {
  const attachment = { name: "a.png", mediaType: "image/png" };
  const [message, notice] = journal({ type: "message", text: "a\nb" }, { type: "notice", text: "c" });
  const lines = renderJsonLines([{ ...message, attachments: [{ ...attachment, base64: "AAAA" }] }, notice]).split("\n");
  expect(lines.pop()).toBe("");
  expect(lines.map((line) => JSON.parse(line))).toEqual([{ ...message, attachments: [attachment] }, notice]);
});

const order = (text, words) => words.toSorted((a, b) => text.indexOf(a) - text.indexOf(b));

test("subagents that work side by side are told one after the other, each with its own patch", () => {
  const both = (make) => ["a", "b"].map((child) => ({ child, ...make(child) }));
  const wrote = (child) => ({ child, call: "1" });
  const text = renderMarkdown(
    journal(
      step([call("a", "task", "input-a"), call("b", "task", "input-b")]),
      ...["a", "b"].map((to) => ({ type: "task.given", occasion: `root/1/${to}`, to, agent: to, description: "d" })),
      ...both(() => step([call("1", "write", "{}")])),
      ...both(() => ({ type: "call.started", call: "1", writes: true })),
      ...both((child) => step([{ type: "text", text: `next-${child}` }, call("1", "read", "{}")])),
      checkpoint([wrote("b")], { path: "file-b" }),
      checkpoint([wrote("a")], { path: "file-a" }),
      checkpoint([wrote("a"), wrote("b")], { path: "shared" }),
    ),
  );
  const words = [
    "input-a",
    "file-a",
    "next-a",
    "input-b",
    "file-b",
    "next-b",
    "side by side (a: d; b: d)",
    "\n`shared`",
  ];
  for (const word of words) expect(text).toContain(word);
  expect(order(text, words)).toEqual(words);
});

test("a batch's calls go under it, and a message's inserts under the message", () => {
  const text = renderMarkdown(
    journal(
      { type: "message", text: "Status: ", inserts: [{ at: 8, call: call("i", "bash", "{}") }] },
      finished("i", "git status", ""),
      step([call("1", "batch", "{}"), call("2", "glob", "{}")]),
      { type: "batch.opened", call: "1", calls: [call("1.0", "read", "{}")] },
      finished("1.0", "inside", ""),
    ),
  );
  const words = ["<b>bash</b> <code>git status", "<b>batch", "> <details><summary>✓ <b>read", "<b>glob"];
  for (const word of words) expect(text).toContain(word);
  expect(order(text, words)).toEqual(words);
});

test("a long line is not cut inside a character", () => {
  for (const start of ["", "a"]) expect(inline(start + "😀".repeat(5_000))).toMatch(/😀…$/u);
});
