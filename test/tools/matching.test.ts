import fc from "fast-check";
import { expect, test } from "vitest";
import { splice } from "../../src/tools/changes/codec.ts";
import { findMatches, replacementsFor } from "../../src/tools/matching/matcher.ts";
import { numberedLines, workspace } from "./workspace.ts";

const each = (change) => (lines) => lines.map(change);
const inside = (change) => (lines) => [lines[0], ...change(lines.slice(1, -1)), lines.at(-1)];
const PERTURBATIONS = {
  dedented: each((line) => line.trimStart()),
  shifted: each((line) => `   ${line}`),
  tabbed: each((line) => line.replaceAll("  ", "\t")),
  padded: each((line) => `${line}  `),
  spaced: each((line) => line.replace(" = ", "  =  ")),
  escaped: each((line) => line.replaceAll('"', '\\"')),
  mistyped: inside(([first, ...rest]) => [first.replace(";", "?;"), ...rest]),
  shortened: inside((lines) => (lines.length > 2 ? lines.slice(0, -1) : lines)),
};

// Few names and statements, so that most files hold twins and near twins of the intended block.
const statement = fc.constantFrom('say("one");', 'say("two");', "total = 1;", "total = 10;", "return total;");
const block = fc
  .tuple(
    fc.constantFrom("get", "put", "forget", "run", "stop", "open"),
    fc.array(statement, { minLength: 1, maxLength: 5 }),
  )
  .map(([name, body]) => [`  ${name}() {`, ...body.map((line) => `    ${line}`), "  }"]);

test("a perturbed search edits the intended span or fails, and mostly edits it", () => {
  const perturbations = fc.subarray(Object.keys(PERTURBATIONS), { minLength: 1, maxLength: 2 });
  const files = fc.array(block, { minLength: 2, maxLength: 5 });
  const outcomes = { edited: 0, failed: 0 };
  const property = fc.property(files, fc.nat(), perturbations, (blocks, pick, names) => {
    const target = pick % blocks.length;
    const search = names.reduce((lines, name) => PERTURBATIONS[name](lines), blocks[target]).join("\n");
    const words = (lines) => lines.join("").replace(/[\s\\]/g, "");
    // A search that has become a faithful quotation of another block means that block.
    fc.pre(!blocks.some((other) => words(other) !== words(blocks[target]) && words(other).includes(words([search]))));

    const text = `${blocks.flat().join("\n")}\n`;
    const matches = findMatches({ text, search, replacement: "EDITED" }, true);
    const edited = matches?.spans.length === 1;
    outcomes[edited ? "edited" : "failed"]++;
    if (!edited) return;
    const expected = `${blocks.with(target, ["EDITED"]).flat().join("\n")}\n`;
    expect(splice(text, replacementsFor(matches)).replace(/ *EDITED/, "EDITED")).toBe(expected);
  });
  fc.assert(property, { seed: 4, numRuns: 3000 });
  expect(outcomes.edited).toBeGreaterThan(outcomes.failed * 4);
});

test("large and repetitive files are searched to the end", async () => {
  const { call, put, text } = workspace({ a: "x\n".repeat(200_000) });
  const oldString = `${"x\n".repeat(10_000)}y\n${"x\n".repeat(10_000)}`;
  await expect(call("edit", { filePath: "a", oldString, newString: "z" })).rejects.toThrow("is not in a");
  put("a", `${numberedLines(100_000)}\tlast\n`);
  await call("edit", { filePath: "a", oldString: "  last", newString: "  end" });
  expect(text("a").slice(-12)).toBe("100000\n\tend\n");
}, 30_000);

test("a file that may not be read is never quoted", async () => {
  const { call } = workspace(
    { a: "token = hidden\n\tport = 1\n" },
    { allows: ({ permission }) => permission !== "read" },
  );
  for (const [name, args] of [
    ["edit", { filePath: "a", oldString: "token = x", newString: "y" }],
    ["edit", { filePath: "a", oldString: "  port = 1", newString: "  port = 2" }],
    ["apply_patch", { patchText: "*** Begin Patch\n*** Update File: a\n-token = x\n*** End Patch" }],
    ["apply_patch", { patchText: "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch" }],
  ]) {
    await expect(call(name, args)).rejects.toThrow(/^(?!.*hidden).*(is not in|does not match|cannot move)/s);
  }
});
