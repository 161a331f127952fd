import { expect, test } from "vitest";
import { z } from "zod";
import { batch } from "../../src/tools/batch.ts";
import { mendCall } from "../../src/tools/mending/call.ts";
import { read } from "../../src/tools/read.ts";
import { builtinTools, parseCall } from "../../src/tools/registry.ts";
import { reportTask } from "../../src/tools/report-task.ts";
import { todowrite } from "../../src/tools/todowrite.ts";
import { workspace } from "./workspace.ts";

const properties = {
  id: { type: ["string", "integer"] },
  count: { anyOf: [{ type: "integer" }, { type: "null" }] },
  labels: { type: "array", items: { type: "string" } },
  odd: true,
};
const served = { ...read, name: "tracker_find", input: z.looseObject({}).meta({ properties }) };
const tools = [...builtinTools, batch, reportTask, todowrite, served];

const written = (tool, input) => ({
  type: "call",
  id: "1",
  tool,
  input: typeof input === "string" ? input : JSON.stringify(input),
});
function meant(name, args) {
  const { tool, input } = parseCall(tools, mendCall(tools, written(name, args)));
  return [tool.name, input];
}

const a = { filePath: "a" };
const todo = { content: "Fix", status: "in_progress" };
const edit = { ...a, oldString: "1", newString: "2", replaceAll: true };

test.each([
  ["a number as a string", "read", { ...a, offset: "2" }, { ...a, offset: 2 }],
  ["a word for nothing", "read", { ...a, offset: "", limit: "None" }, a],
  ["a boolean as a string", "edit", { ...edit, replaceAll: "True" }, edit],
  ["strings as numbers", "edit", { ...edit, oldString: 1, newString: 2 }, edit],
  ["snake case", "edit", { file_path: "a", old_str: "1", new_string: "2", replace_all: true }, edit],
  ["another agent's names", "bash", { cmd: "ls", cwd: "src" }, { command: "ls", workdir: "src" }],
  ["a list as a string", "todowrite", { todos: JSON.stringify([todo]) }, { todos: [todo] }],
  ["one item for a list", "todowrite", { todos: { ...todo, status: "In-Progress" } }, { todos: [todo] }],
  ["a JSON file as an object", "write", { ...a, content: { b: 1 } }, { ...a, content: '{\n  "b": 1\n}\n' }],
  ["the object as a string", "read", JSON.stringify(JSON.stringify(a)), a],
  ["an envelope", "read", { arguments: a }, a],
  ["an empty object first", "read", '{}{"filePath":"a"}', a],
  ["the object twice", "read", '{"filePath":"a"}{"filePath":"a"}', a],
  ["a code fence", "read", '```json\n{"filePath":"a"}\n```', a],
  ["a raw line break and a last comma", "write", '{"filePath":"a","content":"[1,]\n",}', { ...a, content: "[1,]\n" }],
  ["a shell and its script", "bash", { command: ["bash", "-lc", "ls | wc"] }, { command: "ls | wc" }],
  ["a program and its arguments", "bash", { command: ["rg", "it's $x"] }, { command: "rg 'it'\\''s $x'" }],
  ["types that only a server checks", "tracker_find", { count: "3", labels: "bug" }, { count: 3, labels: ["bug"] }],
])("%s is read", (_name, tool, input, expected) => {
  expect(meant(tool, input)).toEqual([tool, expected]);
});

test.each([
  "functions.read",
  "functions.read:0",
  " read\n",
  "read<|channel|>commentary",
  "default_api:read",
  "ReadFile",
])("the name %j is read", (name) => expect(meant(name, a)).toEqual(["read", a]));

test.each([
  ["write", '{"filePath":"a","content":"hal', "not valid JSON"],
  ["write", '{"filePath":"a","content":"half"', "not valid JSON"],
  ["read", '{"filePath":"a"}{"filePath":"b"}', "one whole object"],
  ["read", { path: "a", file: "b" }, "filePath"],
  ["read", { ...a, offset: "2-5" }, "offset"],
  ["edit", { ...edit, replaceAll: "maybe" }, "replaceAll"],
  ["edit", '{"filePath":"a","oldString":"1.9","newString":1.10}', "newString"],
  ["write", { ...a, content: ["x", "y"] }, "content"],
  ["bash", { command: ["cd src", "ls"] }, "command"],
  ["bash", { command: ["ls", "|", "wc"] }, "command"],
])("%s with %j has no clear meaning", (tool, input, message) => {
  expect(() => meant(tool, input)).toThrow(message);
});

test.each([
  ["write", '{ "filePath": "2", "content": "{\\"a\\": null}", "path": "b" }'],
  ["tracker_find", { id: "7", count: null, odd: "1", extra: "2" }],
  ["Read", a],
])("a sound call of %s stays as it was written", (tool, input) => {
  const call = written(tool, input);
  expect(mendCall(tools, call)).toBe(call);
});

const patch = (path = "a") => `*** Begin Patch\n*** Update File: ${path}\n-$x\n+y\n*** End Patch`;
const heredoc = `apply_patch <<'EOF'\n${patch()}\nEOF\n`;

test.each([
  ["apply_patch", patch(), "a"],
  ["apply_patch", { input: patch() }, "a"],
  ["bash", { command: heredoc }, "a"],
  ["bash", { command: `applypatch <<PATCH\n${patch()}\nPATCH` }, "a"],
  ["bash", { command: `cat <<"EOF" | apply_patch\n${patch()}\nEOF` }, "a"],
  ["bash", { command: `apply_patch '${patch()}'` }, "a"],
  ["bash", { command: ["apply_patch", patch()] }, "a"],
  ["shell", { command: ["bash", "-lc", heredoc] }, "a"],
  ["bash", { command: `cd 'my src' && ${heredoc}`, workdir: "app" }, "app/my src/a"],
  ["bash", { command: `cd /srv && ${heredoc}`, workdir: "app" }, "/srv/a"],
])("%s with %j is a patch of %s", (tool, input, path) => {
  expect(meant(tool, input)).toEqual(["apply_patch", { patchText: patch(path) }]);
});

test.each([
  `${heredoc}npm test`,
  `${heredoc}${heredoc}`,
  `rm b; ${heredoc}`,
  `cd $HOME && ${heredoc}`,
  `apply_patch <<EOF\n${patch().replace("$", "\\$")}\nEOF`,
])("%j is not run, and the model is told what to send", async (command) => {
  expect(meant("bash", { command })).toEqual(["bash", { command }]);
  await expect(workspace().call("bash", { command })).rejects.toThrow("Nothing was run");
});

test("a command that only holds the words of a patch runs", async () => {
  const command = `cat > notes <<'END'\n${heredoc}END`;
  expect(meant("bash", { command })).toEqual(["bash", { command }]);
  const { call, text } = workspace();
  await call("bash", { command });
  expect(text("notes")).toBe(heredoc);
});

const wrap = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
const update = "*** Update File: a\n@@\n-one\n+1";

test.each([
  ["an indented header", wrap(`  ${update}`), { a: "1\ntwo\n" }],
  ["indented headers", wrap(`  ${update}\n  *** Add File: b\n+b`), { a: "1\ntwo\n", b: "b\n" }],
  ["an indented move", wrap("*** Update File: a\n\n  *** Move to: b"), { b: "one\ntwo\n" }],
  ["every line indented", wrap(update).replaceAll(/^/gm, "    "), { a: "1\ntwo\n" }],
  ["a code fence", `\`\`\`diff\n${wrap(update)}\n\`\`\``, { a: "1\ntwo\n" }],
  ["two envelopes", `${wrap(update)}\n\n${wrap("*** Add File: b\n+b")}`, { a: "1\ntwo\n", b: "b\n" }],
  ["a blank line between hunks", wrap(`${update}\n\n@@\n-two\n+2\n `), { a: "1\n2\n" }],
  ["the line numbers of a diff", wrap(update.replace("@@", "@@ -1,2 +1,2 @@ main()")), { a: "1\ntwo\n" }],
  ["a closed @@ line", wrap("*** Update File: a\n@@ one @@\n+1"), { a: "one\n1\ntwo\n" }],
  ["a bare blank line in a new file", wrap("*** Add File: b\n+x\n\n+y\n  "), { b: "x\n\ny\n" }],
  ["a header as context", wrap("*** Update File: c\n *** Delete File: a\n+x"), { c: "*** Delete File: a\nx\n" }],
])("a patch with %s applies", async (_name, patchText, files) => {
  const { call, text } = workspace({ a: "one\ntwo\n", c: "*** Delete File: a\n" });
  await call("apply_patch", { patchText });
  for (const [path, content] of Object.entries(files)) expect(text(path)).toBe(content);
});

test("an addition that only line numbers place is refused", async () => {
  const patchText = wrap("*** Update File: a\n@@ -1,0 +2 @@\n+1");
  await expect(workspace({ a: "one\ntwo\n" }).call("apply_patch", { patchText })).rejects.toThrow("Line numbers");
});
