import { z } from "zod";
import { attach, isAttachable } from "./attachments.ts";
import { callHost, fileNeeds, targetOf } from "./host.ts";
import { MAX_LINE_LENGTH, roomIn } from "./limits.ts";
import description from "./read.md?raw";
import { defineTool } from "./tool.ts";

export const read = defineTool({
  name: "read",
  description,
  input: z.object({
    filePath: z.string().min(1),
    offset: z.int().min(0).optional(),
    limit: z.int().min(1).optional(),
  }),
  permission: "read",
  writes: false,
  title: ({ filePath }) => filePath,
  needs: (input, context) => fileNeeds("read", input, context),

  async run(input, context) {
    const room = roomIn(context.limits);
    const { filePath, offset, limit = room.maxLines } = input;
    const target = targetOf(input, filePath);
    const attached = isAttachable(filePath) ? await attach(target, context) : undefined;
    if (attached) return attached;

    const first = offset || 1;
    const { path, version, lines, more } = await callHost(context, "file.page", {
      ...target,
      offset: first,
      maxLines: Math.min(limit, room.maxLines),
      maxLineLength: MAX_LINE_LENGTH,
      maxBytes: room.maxBytes,
    });
    const folder = version === undefined;
    const seen = folder ? {} : { metadata: { seen: { [path]: version } } };
    if (lines.length === 0) return { ...seen, output: `[The ${folder ? "folder" : "file"} is empty.]` };
    const shown = folder ? lines : lines.map((line, index) => `${first + index}: ${line}`);
    const notes = more ? [`[There is more. Continue with offset ${first + lines.length}.]`] : [];
    return { ...seen, output: [...shown, ...notes].join("\n") };
  },
});
