import type { Need } from "../../src/permission/rule.ts";
import { parseCall } from "../../src/tools/registry.ts";
import type { Tool, ToolContext } from "../../src/tools/tool.ts";

/** Calls tools that need no sandbox, as a model would. */
export function caller(tools: Tool[], overrides: { allows?(need: Need): boolean; signal?: AbortSignal } = {}) {
  const context = { signal: new AbortController().signal, allows: () => true, ...overrides } as ToolContext;
  const parse = (tool: string, input: object) =>
    parseCall(tools, { type: "call", id: "1", tool, input: JSON.stringify(input) });
  return {
    async call(name: string, args: object) {
      const { tool, input } = parse(name, args);
      await tool.needs(input, context);
      return tool.run(input, context);
    },
    async needs(name: string, args: object) {
      const { tool, input } = parse(name, args);
      return tool.needs(input, context);
    },
  };
}
