import { z } from "zod";
import { MAX_FETCHED, MAX_SHOWN, selectFindings } from "./findings.ts";
import description from "./grep.md?raw";
import { callHost, placeNeeds } from "./host.ts";
import { MAX_LINE_LENGTH } from "./limits.ts";
import { defineTool } from "./tool.ts";

export const grep = defineTool({
  name: "grep",
  description,
  input: z.object({ pattern: z.string().min(1), path: z.string().optional(), include: z.string().optional() }),
  permission: "grep",
  writes: false,
  title: ({ pattern, path }) => (path ? `${pattern} in ${path}` : pattern),
  needs: async ({ pattern, path }, context) => [
    ...(await placeNeeds(path, false, context)),
    { permission: "grep", subject: pattern },
  ],

  async run({ pattern, path = ".", include }, context) {
    const result = await callHost(context, "file.grep", {
      path,
      pattern,
      glob: include,
      limit: MAX_FETCHED,
      // The extra one tells that there are more.
      perFile: MAX_SHOWN + 1,
      maxLineLength: MAX_LINE_LENGTH,
    });
    const { shown, notes } = selectFindings(result, context);
    const lines = shown.flatMap((match, index) => [
      ...(match.path === shown[index - 1]?.path ? [] : [`${match.path}:`]),
      `  ${match.line}: ${match.text}`,
    ]);
    return { output: [...lines, ...notes].join("\n") };
  },
});
