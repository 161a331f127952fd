import { z } from "zod";
import description from "./batch.md?raw";
import { callHost } from "./host.ts";
import { beginning, ending, fits, roomIn } from "./limits.ts";
import { defineTool, runtimeOf, type ToolContext } from "./tool.ts";

const MAX_CALLS = 25;
const CUT = "[Cut to fit the batch.]";

interface Section {
  readonly heading: string;
  readonly output: string;
  /** A command says at its end how it went. */
  readonly isCommand: boolean;
}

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
    const sections = results.map(({ status, output, metadata }, index): Section => {
      const heading = `## ${index + 1}. ${tool_calls[index]?.tool}${status === "error" ? " failed" : ""}`;
      return { heading, output, isCommand: metadata?.exitCode !== undefined };
    });
    return {
      output: await share(sections, context),
      attachments: results.flatMap(({ attachments }) => attachments ?? []),
    };
  },
});

/** Where they do not all fit in one result, each gets an equal part, so that a long one cannot crowd out the rest. */
async function share(sections: readonly Section[], context: ToolContext): Promise<string> {
  const whole = sections.map(({ heading, output }) => `${heading}\n${output}`).join("\n\n");
  if (fits(whole, context.limits)) return whole;
  const { maxLines, maxBytes } = roomIn(context.limits);
  const shown = sections.map(({ heading, output, isCommand }) => {
    const part = {
      maxLines: Math.max(Math.floor(maxLines / sections.length) - 3, 1),
      maxBytes: Math.max(Math.floor(maxBytes / sections.length) - Buffer.byteLength(heading + CUT) - 4, 1),
    };
    if (fits(output, part)) return `${heading}\n${output}`;
    return [heading, ...(isCommand ? [CUT, ending(output, part)] : [beginning(output, part), CUT])].join("\n");
  });
  const { path } = await callHost(context, "file.save", { text: whole });
  return [...shown, `[Use read or grep on ${path} for what was cut.]`].join("\n\n");
}
