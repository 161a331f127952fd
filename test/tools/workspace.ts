import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { builtinTools, parseCall, runTool } from "../../src/tools/registry.ts";
import type { ToolContext } from "../../src/tools/tool.ts";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";

/** Real files and a real tool host, called as a model would call them. */
export function workspace(files: Record<string, string | Buffer> = {}, overrides: Partial<ToolContext> = {}) {
  const root = emptyFolder();
  const put = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  };
  for (const [path, content] of Object.entries(files)) put(path, content);
  const seen = new Map<string, string>();
  const context: ToolContext = {
    sandbox: startSandbox(root),
    signal: new AbortController().signal,
    seen,
    allows: () => true,
    progress() {},
    ...overrides,
  };
  const parse = (tool: string, input: object) =>
    parseCall(builtinTools, { type: "call", id: "1", tool, input: JSON.stringify(input) });
  const call = async (name: string, args: object) => {
    const { tool, input } = parse(name, args);
    await tool.needs(input, context);
    return runTool(tool, input, context);
  };
  return {
    root,
    context,
    put,
    parse,
    call,
    /** As `call`, and what the result reports as seen is remembered, as in a conversation. */
    async step(name: string, args: object) {
      const result = await call(name, args);
      for (const [path, hash] of Object.entries(result.metadata.seen)) seen.set(path, hash);
      return result;
    },
    link: (path: string, target: string) => symlinkSync(target, join(root, path)),
    bytes: (path: string) => readFileSync(join(root, path)),
    text: (path: string) => readFileSync(join(root, path), "utf8"),
    output: async (name: string, args: object) => (await call(name, args)).output,
    async needs(name: string, args: object) {
      const { tool, input } = parse(name, args);
      return (await tool.needs(input, context)).map(({ permission, subject }) => `${permission} ${subject}`);
    },
  };
}

export function numberedLines(count: number, text = "line") {
  return Array.from({ length: count }, (_, index) => `${text} ${index + 1}\n`).join("");
}
