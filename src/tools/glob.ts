import { z } from "zod";
import { findVisible } from "./findings.ts";
import description from "./glob.md?raw";
import { callHost, searchNeeds, targetOf } from "./host.ts";
import { defineTool } from "./tool.ts";

export const glob = defineTool({
  name: "glob",
  description,
  input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  permission: "glob",
  writes: false,
  title: ({ pattern, path }) => (path ? `${pattern} in ${path}` : pattern),
  needs: (input, context) => searchNeeds("glob", input, context),

  async run(input, context) {
    const target = targetOf(input, input.path ?? ".");
    const { shown, notes } = await findVisible(
      ({ limit, skip }) => callHost(context, "file.glob", { ...target, glob: input.pattern, limit, skip }),
      context,
    );
    return { output: [...shown.map((file) => file.path), ...notes].join("\n") };
  },
});
