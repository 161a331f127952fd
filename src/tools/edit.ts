import { z } from "zod";
import { changesFile, type Original, type Revision, requireStorable } from "./change.ts";
import { splice, toLf } from "./codec.ts";
import description from "./edit.md?raw";
import { findMatches } from "./matcher.ts";
import { defineTool, ToolError } from "./tool.ts";

const input = z.object({
  filePath: z.string().min(1),
  oldString: z.string(),
  newString: z.string(),
  replaceAll: z.boolean().optional(),
});

export const edit = defineTool({ name: "edit", description, input, ...changesFile(revise) });

function revise({ oldString, newString, replaceAll }: z.output<typeof input>, original: Original): Revision {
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
    return { text: newString, output: `Created ${path}.` };
  }
  if (original.kind !== "text") throw new ToolError(original.problem);

  const matches = findMatches(toLf(original.text), search);
  if (!matches) {
    throw new ToolError(`oldString is not in ${path}. Read the file and copy the text exactly, without line numbers.`);
  }
  const { spans, ambiguous } = matches;
  if (ambiguous && !replaceAll) {
    const count = spans.length > 1 ? spans.length : "overlapping";
    throw new ToolError(`${path} has ${count} matches. Include a neighbouring line to pick one, or set replaceAll.`);
  }
  // Many matches times a long replacement can exceed memory, so this cannot wait for the result.
  requireStorable(path, spans.length * replacement.length);

  const places = spans.length > 1 ? ` in ${spans.length} places` : "";
  return { text: splice(original.text, spans, replacement), output: `Edited ${path}${places}.` };
}
