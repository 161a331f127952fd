import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runTool } from "../../src/tools/registry.ts";
import { installed, project } from "../support/languages.ts";

const SERVER = fileURLToPath(new URL("../fixtures/faulty-language-server.mjs", import.meta.url));
const faulty = (...args) => ({ lsp: { odd: { command: [process.execPath, SERVER, ...args], extensions: [".x"] } } });
const shell = (script) => ({
  formatter: { tidy: { command: ["sh", "-c", script, "sh", "$FILE"], extensions: [".x"] } },
});
const UPPER = 'text=$(tr a-z A-Z < "$1"); printf %s "$text" > "$1"';
const QUICK = { quiet: 0, firstQuiet: 0 };
const UNCHECKED = "Replaced a.x.\n[odd could not check this change.]";

test.each([
  ["crash", "its process ended with code 3 (out of memory)"],
  ["flood", "it sent a flood of messages"],
  ["giant", expect.stringContaining("it sent a message above")],
  ["babble", "it sent something that is not a message"],
])("a server's %s costs a warning, and the edit stands", async (fault, why) => {
  const { write, text, lsp, warnings } = project(faulty(), {}, QUICK);
  expect(await write("a.x", "good")).toBe("Created a.x.\n[New errors, from odd:]\na.x:1:1 no good");
  expect(await write("a.x", fault)).toBe(UNCHECKED);
  expect(text("a.x")).toBe(fault);
  expect(await write("a.x", "good")).toBe(UNCHECKED);
  await expect(lsp("hover", "a.x", 1, 1)).rejects.toThrow("The language server odd has stopped. Use grep and read.");
  expect(warnings.map((warning) => warning.replace(/^The language server odd has stopped: (.*)\.$/, "$1"))).toEqual([
    why,
  ]);
});

test("a server that hangs is given up at the third time", async () => {
  const { write, lsp, warnings } = project(faulty(), { "a.x": "good" }, { ...QUICK, check: 100 });
  await expect(lsp("documentSymbol", "a.x")).rejects.toThrow("odd gave an answer that cannot be read");
  await expect(lsp("findReferences", "a.x", 1, 1)).rejects.toThrow("odd does not support textDocument/references");
  for (const content of ["hang", "b", "c"]) expect(await write("a.x", content)).toBe(UNCHECKED);
  expect(warnings).toEqual([
    "The language server odd gave no answer within 0.1 s.",
    "The language server odd has stopped: it was too slow 3 times in a row.",
  ]);
});

test("a server that never starts, is not installed or is unknown is named in a warning", async () => {
  const lsp = { ...faulty("hang").lsp, gopls: { command: "no-such-server" }, typo: {} };
  const { write, warnings, extension, context } = project({ lsp }, { "a.x": "" }, { start: 100 });
  expect(await write("a.x", "good")).toBe(UNCHECKED);
  expect(await write("a.go", "")).toBe("Created a.go.");
  expect(warnings).toEqual([
    expect.stringMatching(/typo needs a command and extensions, as it is none of: .*pyright/),
    "The language server odd has stopped: at its start it gave no answer within 0.1 s.",
    expect.stringContaining("no-such-server is not installed. Install it in `setup`"),
  ]);
  expect(await extension.tools({ sandbox: context.sandbox, readOnly: true })).toEqual([]);
});

test("an edit is formatted and then checked, unless a person approved its content", async () => {
  const { write, step, text, parse, context, warnings } = project({ ...shell(UPPER), ...faulty() }, {}, QUICK);
  const path = "-rf $& $(x) #1.X";
  expect((await write(path, "one")).split("\n").slice(1)).toEqual([
    `[tidy reformatted ${path}. Read it before you edit those lines again.]`,
    "[New errors, from odd:]",
    `${path}:1:1 no ONE`,
  ]);
  const edited = await step("edit", { filePath: path, oldString: "ONE", newString: "TWO" });
  expect(edited.output).not.toContain("reformatted");

  const { tool, input } = parse("write", { filePath: path, content: "as shown" });
  await tool.needs(input, context);
  await tool.preview(input, context);
  expect((await runTool(tool, input, context)).output).toContain("no as shown");
  expect(text(path)).toBe("as shown");
  expect(warnings).toEqual([]);
});

test.each([
  ['echo half > "$1"; echo bad syntax >&2; exit 2', "it ended with code 2 (bad syntax).", {}],
  [': > "$1"', "it did not leave the file's content in place.", {}],
  ['rm "$1"', "it did not leave the file's content in place.", {}],
  [': > "$1"; sleep 60', "it did not finish within 0.2 s. It is not run again.", { format: 200 }],
  ["yes", "it wrote too much. It is not run again.", {}],
])("the formatter `%s` loses nothing", async (script, why, patience) => {
  const { write, text, warnings } = project(shell(script), {}, patience);
  await write("a.x", "one");
  expect(await write("a.x", "two")).toBe("Replaced a.x.");
  expect(text("a.x")).toBe("two");
  await write("secret.x", "three");
  expect(warnings[0]).toBe(`The formatter tidy left a.x as it was: ${why}`);
  expect(warnings.slice(1)).toEqual(why.includes("again") ? [] : [expect.not.stringContaining("syntax")]);
});

test.each([
  [true, ["ONE", "one"]],
  [["Prettier"], ["ONE", "ONE"]],
  [{ prettier: { disabled: true } }, ["one", "one"]],
])("with formatter: %j, files with and without its settings become %j", async (formatter, expected) => {
  const program = "node_modules/.bin/prettier";
  const { root, write, text } = project(
    { formatter },
    { [program]: `#!/bin/sh\nshift; ${UPPER}`, "web/.prettierrc": "" },
  );
  chmodSync(join(root, program), 0o755);
  const paths = ["web/docs/a.md", "a.md"];
  for (const path of paths) await write(path, "one");
  expect(paths.map(text)).toEqual(expected);
});

test("the project's own Biome formats by the project's settings", async () => {
  const { root, link, write, text, warnings } = project(
    { formatter: true },
    { "biome.json": '{ "javascript": { "formatter": { "quoteStyle": "single" } } }' },
  );
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  link("node_modules/.bin/biome", installed(".bin/biome"));
  await write("src/a.ts", 'const a="b"');
  expect(text("src/a.ts")).toBe("const a = 'b';\n");
  expect(warnings).toEqual([]);
});
