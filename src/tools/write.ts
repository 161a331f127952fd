import { z } from "zod";
import { changesFile, type Original, type Revision } from "./changes/change.ts";
import { overwrite } from "./changes/codec.ts";
import { defineTool, ToolError } from "./tool.ts";
import description from "./write.md?raw";

const input = z.object({ filePath: z.string().min(1), content: z.string() });

export const write = defineTool({ name: "write", description, input, ...changesFile(revise) });

function revise({ content }: z.output<typeof input>, original: Original): Revision {
  const { kind, path } = original;
  // `read` shows U+FFFD for bytes that are not UTF-8. Writing that back would lose them.
  if (content.includes("\uFFFD") && (kind === "text" ? original.encoding !== "utf8" : kind === "opaque")) {
    throw new ToolError(`${path} is not UTF-8 text, so this would damage it. Change part of it with edit or bash.`);
  }
  return {
    text: kind === "text" ? overwrite(original.text, content) : content,
    output: `${kind === "missing" ? "Created" : "Replaced"} ${path}.`,
  };
}
