import { z } from "zod";
import description from "./batch.md?raw";
import { defineTool, runtimeOf, ToolError } from "./tool.ts";

const MAX_CALLS = 25;

export const batch = defineTool({
  name: "batch",
  description,
  input: z.object({
    tool_calls: z
      .array(z.object({ tool: z.string(), parameters: z.looseObject({}) }))
      .min(1)
      .max(MAX_CALLS),
  }),
  permission: "batch",
  // One of its calls might.
  writes: true,
  repeatable: true,
  title: ({ tool_calls }) => `batch of ${tool_calls.length}`,
  needs: async () => [{ permission: "batch", subject: "*", always: "*" }],

  async run({ tool_calls }, context) {
    if (tool_calls.some(({ tool }) => tool.toLowerCase() === "batch")) {
      throw new ToolError("A batch cannot hold a batch. Nothing was run: list all the calls in one.");
    }
    const results = await runtimeOf(context).runBatch(tool_calls);
    const sections = results.map(
      ({ status, output }, index) =>
        `## ${index + 1}. ${tool_calls[index]?.tool}${status === "error" ? " failed" : ""}\n${output}`,
    );
    return { output: sections.join("\n\n"), attachments: results.flatMap(({ attachments }) => attachments ?? []) };
  },
});
