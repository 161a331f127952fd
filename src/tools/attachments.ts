import { posix } from "node:path";
import type { Target } from "../sandbox/protocol/files.ts";
import { callHost } from "./host.ts";
import { attachmentOf, fitMedia, MAX_ATTACHED_BYTES, mediaTypeOf } from "./images.ts";
import { type ToolContext, ToolError, type ToolOutput } from "./tool.ts";

const MAX_MIB = 32;

export function isAttachable(path: string): boolean {
  return /\.(png|jpe?g|gif|webp|pdf)$/i.test(path);
}

/**
 * Gives nothing when the content is not what the name suggests, as with a Git LFS pointer.
 * A provider would refuse such an attachment, and with it every later step of the session.
 */
export async function attach(target: Target, context: ToolContext): Promise<ToolOutput | undefined> {
  const file = await callHost(context, "file.load", { ...target, maxBytes: MAX_MIB * 1024 * 1024 });
  if (file.kind === "missing") throw new ToolError(file.advice);
  if (file.kind === "too-large") throw tooLarge(file.path, MAX_MIB);
  const bytes = Buffer.from(file.base64, "base64");
  const mediaType = mediaTypeOf(bytes);
  if (!mediaType) return undefined;
  const media = await fitMedia(file.path, { mediaType, bytes }, context.signal);
  if (media.bytes.length > MAX_ATTACHED_BYTES) throw tooLarge(file.path, MAX_ATTACHED_BYTES / 2 ** 20);
  return {
    output: `${file.path} is attached${media.note ? `, ${media.note}` : ""}.`,
    metadata: { seen: { [file.path]: file.version } },
    attachments: [attachmentOf(posix.basename(file.path), media)],
  };
}

function tooLarge(path: string, mib: number): ToolError {
  return new ToolError(`${path} is larger than ${mib} MiB. Make a smaller copy with bash, and read that.`);
}
