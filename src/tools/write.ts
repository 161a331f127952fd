import { z } from "zod";
import { changesFile, type Original, type Revision, replaceText } from "./changes/change.ts";
import { defineTool } from "./tool.ts";
import description from "./write.md?raw";

const input = z.object({ filePath: z.string().min(1), content: z.string() });

export const write = defineTool({ name: "write", description, input, ...changesFile(revise) });

async function revise({ content }: z.output<typeof input>, original: Original): Promise<Revision> {
  return {
    ...(await replaceText(original, content)),
    output: `${original.kind === "missing" ? "Created" : "Replaced"} ${original.path}.`,
  };
}
