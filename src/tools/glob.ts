import { z } from "zod";
import { MAX_FETCHED, selectFindings } from "./findings.ts";
import description from "./glob.md?raw";
import { callHost, placeNeeds } from "./host.ts";
import { defineTool } from "./tool.ts";

export const glob = defineTool({
  name: "glob",
  description,
  input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  permission: "glob",
  writes: false,
  title: ({ pattern, path }) => (path ? `${pattern} in ${path}` : pattern),
  needs: async ({ pattern, path }, context) => [
    ...(await placeNeeds(path, false, context)),
    { permission: "glob", subject: pattern },
  ],

  async run({ pattern, path = "." }, context) {
    const result = await callHost(context, "file.glob", { path, glob: pattern, limit: MAX_FETCHED });
    const { shown, notes } = selectFindings(result, context);
    return { output: [...shown.map((file) => file.path), ...notes].join("\n") };
  },
});
