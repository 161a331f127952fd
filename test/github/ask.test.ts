import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { parseCommand } from "../../src/github/events/command.ts";
import { walk } from "../../src/github/text/syntax.ts";
import { fitsInComment, renderAsk } from "../../src/github/words/ask.ts";
import { reveal } from "../../src/session/reveal.ts";

const rule = { permission: "bash", pattern: "npm *", source: ".github/agent.yml", because: "It runs scripts." };
const item = { permission: "bash", subject: "npm publish", always: "npm publish *", rule };
const command = (text) => ({ shown: { form: "command", text } });
const askOf = (more) => ({ id: "1a2b3c4d", kind: "call", items: [item], ...command("npm publish"), ...more });
const context = { expiresAt: new Date("2030-01-02T03:04:05Z"), approvers: ["write"], inReviewThread: false };
const render = (more, answer?, where?) => renderAsk({ ask: askOf(more), answer }, { ...context, ...where });
const nodes = (markdown) => [...walk(fromMarkdown(markdown))];
const blocks = (markdown) => nodes(markdown).flatMap((node) => (node.type === "code" ? node.value : []));
const needing = (permission) => ({ items: [{ permission, subject: "a" }] });
const call = { shown: { form: "arguments", tool: "read", text: "{}" } };
const diff = (text) => ({ shown: { form: "diff", text, files: [{ path: "a", blob: "b" }, { path: "c" }] } });
const hosts = (subject) => ({
  kind: "network",
  items: [{ permission: "network", subject }],
  shown: { form: "hosts", text: "curl" },
});
const question = (text) => ({ kind: "question", items: [], shown: { form: "prose", text } });

test.each([
  ["a b\tc\né 日本 ⟨x⟩ 😀", "a b\tc\né 日本 ⟨x⟩ 😀"],
  ["a\u202Eb\r\n", "a⟨U+202E⟩b⟨U+000D⟩\n"],
  ["\0\x1b\u00A0\u2028\u3164\u2800\uFE0F", "⟨U+0000⟩⟨U+001B⟩⟨U+00A0⟩⟨U+2028⟩⟨U+3164⟩⟨U+2800⟩⟨U+FE0F⟩"],
  ["\uD800a\u{E0041}", "⟨U+D800⟩a⟨U+E0041⟩"],
  ["⟨U+202E⟩", "⟨U+27E8⟩U+202E⟩"],
])("reveal, case %#", (text, expected) => expect(reveal(text)).toBe(expected));

test("revealed text can be read back", () => {
  const unit = fc.constantFrom("⟨", "⟩", "U+", "⟨U+", "202E", "\u202E", "\uD800", "\uDC00", "a");
  const back = (text) => text.replace(/⟨U\+(\w+)⟩/g, (_, hex) => String.fromCodePoint(Number.parseInt(hex, 16)));
  fc.assert(
    fc.property(fc.string({ unit }), (text) => back(reveal(text)) === text),
    { seed: 1, numRuns: 500 },
  );
});

test("an ask, and the same ask answered", async () => {
  const items = [item, { permission: "bash", subject: "$NEXT", unknown: "The program is a variable." }];
  const ask = {
    items,
    shown: { form: "command", text: "npm publish && $NEXT", workdir: "web" },
    reason: "To release it.",
  };
  const both = [render(ask), render(ask, { verdict: "always", by: "maintainer" })];
  await expect(`${both.join("\n\n==========\n\n")}\n`).toMatchFileSnapshot("ask.txt");
});

test.each([
  [diff("+a"), "May I change these files?"],
  [diff("+a"), "- `c` (deleted)"],
  [{ ...diff("+a"), kind: "publish" }, "May I publish these changes?"],
  [{ ...call, ...needing("read") }, "May I read this file?"],
  [{ ...call, ...needing("doom_loop") }, "May I repeat this call?"],
  [{ ...call, ...needing("other") }, "May I use the tool `read`?"],
  [{ kind: "budget", shown: { form: "statement", text: "Spent." } }, "May I go on past the budget?"],
  [hosts("example.com"), "May I reach this host for the rest of this run?\n\n```text\nexample.com\n```"],
  [question("Which?"), "`/agent <your answer>`"],
  [command("a\u202Eb"), "written as their code points"],
  [command(`ls${" ".repeat(30)}; rm a`), "run of spaces"],
  [command(`ls${"\n ".repeat(9)}rm a`), "run of blank lines"],
  [diff(`+a${"\n+".repeat(9)}b`), "run of blank lines"],
  [hosts("ex\u0430mple.com"), "(U+0430)"],
  [hosts("xn--a.example.com"), "international name"],
])("case %#: says what matters", (ask, expected) => expect(render(ask)).toContain(expected));

test("ordinary text raises no warning", () => {
  expect(render(diff(`+${" ".repeat(32)}café\n+\n+\n+b`))).not.toContain("WARNING");
});

test.each([false, true])("each reply to copy is a verdict (in a review thread: %s)", (reply) => {
  const read = (ask) =>
    blocks(render(ask, undefined, { inReviewThread: reply }))
      .slice(1)
      .map((text) => parseCommand(text, { slug: "countersign", reply }));
  const verdict = (intent) => ({ intent, text: "", ...(reply ? { bare: true } : { ask: "1a2b3c4d" }) });
  expect(read({})).toEqual(["approve", "always", "deny"].map(verdict));
  expect(read(needing("bash"))).toEqual(["approve", "deny"].map(verdict));
});

test.each([
  [{ verdict: "deny", by: "maintainer", text: "Not\nyet" }, "Denied by `maintainer`\n\n> Not yet"],
  [{ verdict: "approve", by: "maintainer", releasedBy: "00ff00ff" }, "with `always` on ask `00ff00ff`"],
  [{ verdict: "expired" }, "Expired"],
  [{ verdict: "withdrawn" }, "Withdrawn"],
])("an answer replaces the instructions (%#)", (answer, expected) => {
  expect(render({}, answer)).toContain(expected);
  expect(blocks(render({}, answer))).toEqual(["npm publish"]);
});

test("outside text is shown exactly, stays text and pings nobody", () => {
  const marks = [
    "`",
    "```",
    "\n",
    "\r",
    "\t",
    "\n\n",
    " ",
    "\\",
    "- ",
    "# ",
    "|",
    "<b>",
    "<!--",
    "![a](b)",
    "@reader",
    "\u202E",
  ];
  const property = fc.property(fc.string({ unit: fc.constantFrom(...marks), maxLength: 10 }), (noise) => {
    const text = `${noise}a`;
    const items = [
      {
        permission: text,
        subject: `${text}b`,
        always: text,
        unknown: text,
        rule: { permission: text, pattern: text, source: text, because: text },
      },
    ];
    const ask = { items, reason: text, shown: { form: "command", text, workdir: text } };
    const open = render(ask, undefined, { approvers: ["@maintainer", "@example/core"] });
    expect(blocks(open)[0]).toBe(reveal(text));
    for (const body of [open, render(ask, { verdict: "deny", by: "maintainer", text }), render(question(text))]) {
      const live = nodes(body).filter(
        (node) => ["html", "image"].includes(node.type) || (node.type === "text" && /(?<!\w)@\w/.test(node.value)),
      );
      expect(live).toEqual([]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
}, 30_000);

test("the longest ask that fits has room for any answer", () => {
  let length = 65_536;
  while (!fitsInComment(askOf(command("a".repeat(length))))) length -= 100;
  expect(length).toBeGreaterThan(55_000);
  const ask = command("a".repeat(length));
  const approvers = Array(99).fill(`@${"o".repeat(39)}/${"t".repeat(100)}`);
  expect(render(ask, undefined, { approvers, inReviewThread: true }).length).toBeLessThan(65_300);
  expect(render(ask, { verdict: "deny", by: "maintainer", text: "&".repeat(60_000) }).length).toBeLessThan(65_300);
  expect(fitsInComment(askOf(command("\u202E".repeat(10_000))))).toBe(false);
});

test("a plan offers to be carried out or changed", () => {
  const body = render({ ...question("1. Rename it"), kind: "plan" });
  expect(body).toMatch(/^### May I go ahead with this plan\?[\s\S]*> 1\. Rename it[\s\S]*carry it out/);
  expect(blocks(body)).toEqual(["/agent approve 1a2b3c4d", "/agent deny 1a2b3c4d"]);
});

test("any writer may answer a question, whoever the approvers are", () => {
  expect(render(question("Which?"), undefined, { approvers: ["admin"] })).toContain("anyone with write access");
});
