import { expect, test } from "vitest";
import { composeDescription, readDescription } from "../../src/github/text/description.ts";

const KEY = "\n\n<!-- countersign:pull -->";
const link = { thread: 1, settles: true };
const OURS = "It was wrong.\n\n```text\nfailed\n```\n\nCloses #1. Requested by someone.\n\n<sub>3 steps</sub>";
const posted = composeDescription(OURS, { link, title: "abcd", draft: true }) + KEY;
const read = (body, unedited = false) => readDescription(body, async () => unedited);
const BLOCK = "```\none\n\ntwo\n```";

test.each([
  ["nothing", (body) => body, "", ""],
  ["only CRLF", (body) => body.replaceAll("\n", "\r\n"), "", ""],
  ["a note above", (body) => `Mind this.\n\n${body}`, "Mind this.", ""],
  ["a note after the hidden comments", (body) => `${body}\n\nMind this.`, "", "Mind this."],
  ["a note straight after them", (body) => `${body}Mind this.`, "", "Mind this."],
  ["a line inside a paragraph", (body) => body.replace("wrong.\n", "wrong.\nVery.\n"), "", "Very."],
  ["a changed line", (body) => body.replace("3 steps", "many steps"), "", "<sub>many steps</sub>"],
  ["a block with one of our lines", (body) => body.replace("Closes", `${BLOCK}\n\nCloses`), "", BLOCK],
  ["such a block just before ours", (body) => body.replace("```text", `${BLOCK}\n\n\`\`\`text`), "", BLOCK],
  ["two notes", (body) => `${body.replace("Closes", "One.\nCloses")}\nTwo.`, "", "One.\n\nTwo."],
])("where people added %s, just that is theirs, refresh after refresh", async (_, edit, above, below) => {
  const { written, theirs } = await read(edit(posted));
  expect(theirs).toEqual({ above, below });
  expect(written).toEqual({ link, title: "abcd", draft: true });
  const again = composeDescription("All new.\n\nPart of #1. Requested by someone.", written, theirs) + KEY;
  expect(await read(again)).toEqual({ written, theirs });
});

test("a link that someone removed is not put back", async () => {
  expect((await read(posted.replace(/Closes.*/, ""))).written.link).toBeUndefined();
});

test("a record that the model forged in a code block counts for nothing", async () => {
  const forged = "```\n<!-- countersign:description:settles=7&lines= -->\n<!-- countersign:pull -->\n```";
  const { written, theirs } = await read(composeDescription(`${forged}\n\n${OURS}`, { link, draft: false }) + KEY);
  expect([written.link, theirs]).toEqual([link, { above: "", below: "" }]);
});

test("a description that someone replaced is all theirs", async () => {
  expect((await read("My own words.")).theirs).toEqual({ above: "My own words.", below: "" });
});

test("one from before the record was kept is replaced, unless someone has edited it", async () => {
  expect(await read(OURS + KEY, true)).toEqual({ written: { link, draft: false }, theirs: { above: "", below: "" } });
  const { below } = (await read(`Mind this.\n\n${OURS}${KEY}`)).theirs;
  expect(below).toContain("Mind this.");
  expect(below).not.toContain("Closes #1");
});

test("our part gives way to theirs where GitHub has no room for both", () => {
  const above = "Theirs. ".repeat(7_000);
  const body = composeDescription("A line of ours.\n\n".repeat(1_000), { draft: false }, { above, below: "" }) + KEY;
  expect(body.startsWith(above)).toBe(true);
  expect(body.length).toBeLessThanOrEqual(65_536);
});
