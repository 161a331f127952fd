import { z } from "zod";
import { changesFile, type Original, type Revision, replaceText, reviseText } from "./changes/change.ts";
import { toLf } from "./changes/codec.ts";
import description from "./edit.md?raw";
import { editText } from "./matching/edit-text.ts";
import { offloadForTool } from "./offload.ts";
import { defineTool, ToolError } from "./tool.ts";

const input = z.object({
  filePath: z.string().min(1),
  oldString: z.string(),
  newString: z.string(),
  replaceAll: z.boolean().optional(),
});

export const edit = defineTool({ name: "edit", description, input, ...changesFile(revise) });

async function revise(
  { oldString, newString, replaceAll = false }: z.output<typeof input>,
  original: Original,
): Promise<Revision> {
  const search = toLf(oldString);
  const replacement = toLf(newString);
  if (search === replacement) {
    throw new ToolError("oldString and newString are the same, line endings aside. Put the change in newString.");
  }

  const { path } = original;
  if (search === "") {
    if (original.kind !== "missing") {
      throw new ToolError(`${path} already exists. Give the text to replace as oldString, or use write.`);
    }
    return { ...(await replaceText(original, newString)), output: `Created ${path}.` };
  }
  if (original.kind !== "text") throw new ToolError(original.problem);

  const source = { path, readable: original.readable, text: original.text };
  const characters = source.text.length + search.length + replacement.length;
  const { text, output } = await offloadForTool({ editText }, characters, source, { search, replacement }, replaceAll);
  return { ...reviseText(original, text), output };
}
