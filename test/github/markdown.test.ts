import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { describe, expect, test } from "vitest";
import { code, fenced, inert, plain, prose, truncate, visible } from "../../src/github/text/markdown.ts";
import { walk } from "../../src/github/text/syntax.ts";

/** Shows the zero-width space. */
const shown = (text) => text.replaceAll("\u200B", "·");
const nodes = (markdown) => [...walk(fromMarkdown(markdown))];
const pieces = [
  "`",
  "``",
  "```",
  "~~~",
  "\n",
  "\n\n",
  " ",
  "    ",
  "> ",
  "- ",
  "\\",
  "!",
  "[",
  "]",
  "(",
  ")",
  "](",
  '"',
];
const words = [
  "@user",
  "&#64;user",
  "<b>",
  "<!--",
  "-->",
  "<",
  "a",
  ":",
  "*",
  "_",
  "#",
  "1.",
  "![a](b)",
  "<https://a.b>",
];
const tangled = fc.array(fc.constantFrom(...pieces, ...words), { maxLength: 14 }).map((parts) => parts.join(""));
const holds = (check) => fc.assert(fc.property(tangled, check), { seed: 1, numRuns: 500 });

describe("code", () => {
  test.each([
    ["npm test", "`npm test`"],
    ["a`b", "``a`b``"],
    ["`a`", "`` `a` ``"],
    ["a\r\n\nb", "`a  b`"],
    ["a | b", "`a \\| b`"],
    ["", "` `"],
  ])("%j", (text, expected) => expect(code(text)).toBe(expected));

  test("keeps pipes exact outside a table", () => expect(code("a | b", { cell: false })).toBe("`a | b`"));

  test("is one span that holds the text", () =>
    holds((text) => {
      expect(nodes(`x ${code(text)}`).slice(3)).toMatchObject([{ value: text.replaceAll("\n", " ") || " " }]);
    }));
});

describe("fenced", () => {
  test("takes only a name as its language", () => expect(fenced("a\n", "ts`\n")).toBe("```ts\na\n```"));

  test("is one block that holds the text", () =>
    holds((text) => {
      expect(nodes(fenced(text)).slice(1)).toMatchObject([{ type: "code", value: text.replace(/\n$/, "") }]);
    }));
});

describe("plain", () => {
  test.each([
    ["Fix the\r\n greeting.", "Fix the greeting."],
    ["@user, #12, GH-3", "@·user, #·12, GH-·3"],
    ["https://github.com/a/b/issues/1", "https://github.com/a/b/issues/·1"],
    ["a | <b>", "a \\| &lt;b&gt;"],
  ])("%j", (text, expected) => expect(shown(plain(text))).toBe(expected));

  test("renders as the same text", () =>
    holds((text) => {
      const rendered = nodes(`${plain(text)} x`).slice(2);
      expect(rendered.map((node) => node.value.replaceAll("\u200B", ""))).toEqual([
        `${text} x`.replace(/\s+/g, " ").trim(),
      ]);
    }));
});

test.each([
  ["Fixes #12", "F·ixes #12"],
  ["closes: owner/repo#1", "c·loses: owner/repo#1"],
  ["RESOLVED GH-4", "R·ESOLVED GH-4"],
  ["fix\nhttps://github.com/a/b/issues/3", "f·ix\nhttps://github.com/a/b/issues/3"],
  ["cc @user and @org/team", "cc @·user and @·org/team"],
  ["Fix the prefix #12 for a@example.com @ noon", "Fix the prefix #12 for a@example.com @ noon"],
])("inert %j", (text, expected) => {
  expect(shown(inert(text))).toBe(expected);
  expect(inert(inert(text))).toBe(inert(text));
});

describe("prose", () => {
  test.each([
    '# Done!\n\n- **a** [b](https://example.com/c_(d) "e")\n\n> f <https://example.com>',
    "`@user fixes #1 <b>` and `a | b`",
    '```suggestion\n<Tip title="We\'ll go" /> @user\n```',
    "a\n\n    @user <!-- b -->",
    "| a |\n|---|\n| `@user \\| b` |",
  ])("leaves %j alone", (text) => expect(prose(text)).toBe(text));

  test.each([
    ["_@user_ \\@user &#64;user", "_@·user_ \\@·user &amp;#64;user"],
    ["**Fixes** #12, closes [#3](x)", "**F·ixes** #12, c·loses [#3](x)"],
    ["![chart](https://example.com/a.png)", "[chart](https://example.com/a.png)"],
    ["<!-- countersign:a -->\n<img src=x>", "&lt;!-- countersign:a -->\n&lt;img src=x>"],
    ["[//]: # (hidden)", "[//]\\: # (hidden)"],
    ["https://example.com/@scope/a", "https://example.com/%40scope/a"],
    ["https://example.com/`a @user`", "https://example.com/ `a @user`"],
    ['[a](b "`") @user `', '[a]\\(b "`") @user `'],
    ["| a | b |\n|-|-|\n| `x | @user` |", "| a | b |\n|-|-|\n| \\`x | @·user\\` |"],
    ["\uFEFFa\r\n````js\r\n@user\r\n```", "a\n````js\n@user\n```\n````"],
  ])("defuses %j", (text, expected) => expect(shown(prose(text))).toBe(expected));

  test("leaves no HTML, image, mention or open fence", () =>
    holds((text) => {
      const all = nodes(`${prose(text)}\n\nafter`);
      expect(all.filter((node) => ["html", "image", "definition"].includes(node.type))).toEqual([]);
      expect(all.filter((node) => node.type === "text" && /(?<![a-z0-9])@user/.test(node.value))).toEqual([]);
      expect(all.at(-1)).toMatchObject({ type: "text", value: "after" });
    }));

  test("shows as code what is too tangled to parse", () => {
    const text = `${"> ".repeat(5_000)}@user`;
    expect(prose(text)).toBe(fenced(text));
  });
});

test.each([
  ["a<!-- hidden -->b", "ab"],
  ["<!--\r\nhidden\r\n\r\nmore\r\n-->\r\nshown", "\nshown"],
  ["<div>\n<!-- hidden -->\n</div>", "<div>\n\n</div>"],
  ["shown\n\n<!-- never closed\n\nhidden", "shown\n\n"],
  ["[//]: # (hidden)\n\n[a]: https://example.com", "\n\n[a]: https://example.com"],
  ["`<!-- a -->`\n```\n<!-- b -->\n```", "`<!-- a -->`\n```\n<!-- b -->\n```"],
  ["\uFEFFa\u200B\u202E\u{E0041}\u001B\tb", "a\tb"],
  [`${">".repeat(30)} a<!-- hidden -->`, `${">".repeat(30)} a`],
])("visible %j", (text, expected) => expect(visible(text)).toBe(expected));

test.each([
  ["a block", `<details>\n\n${fenced("@user\n".repeat(200))}`],
  ["a span", `See ${code("@user ".repeat(200))}`],
  ["a comment", `<!-- ${"a".repeat(900)} -->`],
  ["an emoji", `a${"🐛".repeat(900)}`],
])("truncate cuts safely inside %s", (_, text) => {
  const cut = truncate(text, 500);
  const texts = nodes(cut).filter((node) => node.type === "text");
  expect(cut.length).toBeLessThanOrEqual(500);
  expect(cut.length).toBeGreaterThan(350);
  expect(cut.isWellFormed()).toBe(true);
  expect(texts.at(-1).value).toContain("The rest was cut");
  expect(texts.filter((node) => node.value.includes("@user"))).toEqual([]);
});
