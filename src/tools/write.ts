import { z } from "zod";
import { changesFile, type Original, type Revision } from "./change.ts";
import { overwrite } from "./codec.ts";
import { defineTool, ToolError } from "./tool.ts";
import description from "./write.md?raw";

const input = z.object({ filePath: z.string().min(1), content: z.string() });

export const write = defineTool({ name: "write", description, input, ...changesFile(revise) });

function revise({ content }: z.output<typeof input>, original: Original): Revision {
  // `read` shows U+FFFD for bytes that are not UTF-8. Writing that back would lose them.
  if (original.kind === "opaque" && content.includes("\uFFFD")) throw new ToolError(original.problem);
  return {
    text: original.kind === "text" ? overwrite(original.text, content) : content,
    output: `${original.kind === "missing" ? "Created" : "Replaced"} ${original.path}.`,
  };
}
