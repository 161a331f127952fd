import { MAX_FILE_BYTES } from "../../sandbox/protocol/constants.ts";
import { callHost, fileNeeds, judgedFile } from "../../tools/host.ts";
import { type ToolContext, ToolError } from "../../tools/tool.ts";

const MAX_HIDDEN = 5_000;

/** `path` is where a file really is, as `file.resolve` gives it. */
export function mayRead(path: string, context: ToolContext): boolean {
  return context.allows({ permission: "read", subject: path });
}

/** Gives nothing for a file that is missing or too large, or whose path now leads elsewhere. */
export async function textOf(path: string, context: ToolContext): Promise<string | undefined> {
  const file = await unlessRefused(callHost(context, "file.load", { path, judged: path, maxBytes: MAX_FILE_BYTES }));
  // The decoder drops a BOM, which would shift the first line's columns.
  return file?.kind === "file" ? new TextDecoder().decode(Buffer.from(file.base64, "base64")) : undefined;
}

/** Where a path really leads, if `read` would show that file without asking. */
export async function readablePath(named: string, context: ToolContext): Promise<string | undefined> {
  const input = { filePath: named };
  const needs = await unlessRefused(fileNeeds("read", input, context));
  return needs?.every((need) => context.allows(need)) ? judgedFile(input) : undefined;
}

/** The workspace's files of these kinds that `read` would not show. */
export async function hiddenSources(extensions: readonly string[], context: ToolContext): Promise<string[]> {
  const hidden: string[] = [];
  for (const { path, link } of await callHost(context, "project.sources", { extensions })) {
    if (!(link ? await readablePath(path, context) : mayRead(path, context))) hidden.push(path);
    if (hidden.length > MAX_HIDDEN) {
      throw new ToolError(
        `The read rules hide over ${MAX_HIDDEN} source files, too many to keep from a language server.`,
      );
    }
  }
  return hidden;
}

function unlessRefused<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => {
    if (error instanceof ToolError) return undefined;
    throw error;
  });
}
