import { z } from "zod";
import { loadOriginal, storeChange } from "./change.ts";
import { overwrite } from "./codec.ts";
import { fileNeeds } from "./host.ts";
import { defineTool, ToolError } from "./tool.ts";
import description from "./write.md?raw";

export const write = defineTool({
  name: "write",
  description,
  input: z.object({ filePath: z.string().min(1), content: z.string() }),
  permission: "edit",
  writes: true,
  title: ({ filePath }) => filePath,
  needs: ({ filePath }, context) => fileNeeds("edit", filePath, context),

  async run({ filePath, content }, context) {
    const original = await loadOriginal(filePath, context);
    // `read` shows U+FFFD for bytes that are not UTF-8. Writing that back would lose them.
    if (original.kind === "opaque" && content.includes("\uFFFD")) throw new ToolError(original.problem);
    const text = original.kind === "text" ? overwrite(original.text, content) : content;
    const diff = await storeChange(original, text, context);
    return { output: `${original.kind === "missing" ? "Created" : "Replaced"} ${original.path}.`, metadata: { diff } };
  },
});
