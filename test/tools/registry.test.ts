import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { question } from "../../src/tools/question.ts";
import { read } from "../../src/tools/read.ts";
import { builtinTools, describeTool, parseCall, runTool, workspaceTools } from "../../src/tools/registry.ts";
import { ToolError } from "../../src/tools/tool.ts";
import { numberedLines, workspace } from "./workspace.ts";

const parse = (tool, input) => parseCall(builtinTools, { type: "call", id: "1", tool, input });

test("a call may have a wrongly cased name, nulls and extra arguments", () => {
  expect(parse("Read", '{"filePath":"a","offset":null,"why":"x"}')).toEqual({ tool: read, input: { filePath: "a" } });
});

test.each([
  ["cat", "{}", "Use one of: read, write, edit, apply_patch, bash, glob, grep, question."],
  ["read", '{"filePath":', "not valid JSON"],
  ["read", "", "filePath"],
  ["read", "null", "expected object"],
  ["read", '{"filePath":"a","limit":"ten"}', "limit"],
  ["write", '{"filePath":"a","content":null}', "content"],
])("%s with %j is refused", (tool, input, message) => {
  expect(() => parse(tool, input)).toThrow(ToolError);
  expect(() => parse(tool, input)).toThrow(message);
});

test("definitions are compact", () => {
  expect(describeTool(read).inputSchema).toEqual({
    type: "object",
    properties: {
      filePath: { type: "string" },
      offset: { type: "integer", minimum: 0 },
      limit: { type: "integer", minimum: 1 },
    },
    required: ["filePath"],
  });
  for (const model of ["claude-sonnet-4", "gpt-5"]) {
    expect(JSON.stringify([...workspaceTools(model), question].map(describeTool)).length).toBeLessThan(3500);
  }
});

test.each([
  ["openai/gpt-5-codex", "apply_patch"],
  ["gpt-4.1", "write edit"],
  ["openai.gpt-oss-120b", "write edit"],
  ["claude-sonnet-4", "write edit"],
])("%s changes files with %s", (model, writers) => {
  expect(
    workspaceTools(model)
      .map(({ name }) => name)
      .join(" "),
  ).toBe(`read ${writers} bash glob grep`);
});

test("the limits of a result can be set", async () => {
  const { output } = workspace({ a: numberedLines(50) }, { limits: { maxLines: 10, maxBytes: 2000 } });
  expect(await output("read", { filePath: "a" })).toMatch(/6: line 6\n.*offset 7/);
  expect(await output("bash", { command: "cat a" })).toMatch(/for the rest.\]\nline 45\n/);
  expect(await output("grep", { pattern: "line" })).toContain("Only the beginning");
});

test("the manual lists every tool with its parameters", () => {
  const manual = readFileSync("docs/tools.md", "utf8");
  for (const { name, inputSchema } of builtinTools.map(describeTool)) {
    const keys = Object.keys(inputSchema.properties).map(
      (key) => key + (inputSchema.required.includes(key) ? "" : "?"),
    );
    expect(manual).toContain(`| \`${name}\` | \`${keys.join("`, `")}\` |`);
  }
});

test.each([
  ["many lines", numberedLines(2001)],
  ["one wide line", `x${"😀".repeat(20_000)}`],
])("output of %s keeps its beginning, and the whole is saved", async (_, whole) => {
  const { context } = workspace();
  const { output } = await runTool({ ...read, run: async () => ({ output: whole }) }, {}, context);
  expect(Buffer.byteLength(output)).toBeLessThanOrEqual(51_200);
  expect(output.split("\n").length).toBeLessThanOrEqual(2000);
  const [, kept, path] = /^(.+)\n\[Only the beginning .* on (\S+) /s.exec(output);
  expect(whole.startsWith(kept)).toBe(true);
  expect(readFileSync(path, "utf8")).toBe(whole);

  const failing = { ...read, run: () => Promise.reject(new ToolError(whole)) };
  await expect(runTool(failing, {}, context)).rejects.toThrow("Only the beginning");
});
