import { z } from "zod";
import description from "./batch.md?raw";
import { beginning, fits, roomIn } from "./limits.ts";
import { defineTool, runtimeOf, type ToolContext } from "./tool.ts";

const MAX_CALLS = 25;
const CUT = "[Cut to fit the batch. Make this call alone to see all of it.]";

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
    const results = await runtimeOf(context).runBatch(tool_calls);
    const sections = results.map(({ status, output }, index) => {
      const heading = `## ${index + 1}. ${tool_calls[index]?.tool}${status === "error" ? " failed" : ""}`;
      return `${heading}\n${output}`;
    });
    return {
      output: share(sections, context).join("\n\n"),
      attachments: results.flatMap(({ attachments }) => attachments ?? []),
    };
  },
});

/** Where they do not all fit in one result, each gets an equal part, so that a long one cannot crowd out the rest. */
function share(sections: readonly string[], { limits }: ToolContext): readonly string[] {
  if (fits(sections.join("\n\n"), limits)) return sections;
  const { maxLines, maxBytes } = roomIn(limits);
  const part = {
    maxLines: Math.max(Math.floor(maxLines / sections.length) - 2, 1),
    maxBytes: Math.max(Math.floor(maxBytes / sections.length) - CUT.length - 3, 1),
  };
  return sections.map((section) => (fits(section, part) ? section : `${beginning(section, part)}\n${CUT}`));
}
