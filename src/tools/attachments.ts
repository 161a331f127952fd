import { posix } from "node:path";
import type { Target } from "../sandbox/protocol/files.ts";
import { callHost } from "./host.ts";
import { type ToolContext, ToolError, type ToolOutput } from "./tool.ts";

/** 5 MiB once it is base64, which is the most that every provider takes. */
const MAX_MIB = 3.75;

const SIGNATURES = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xFF\xD8\xFF/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF-/],
] as const;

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
  if (file.kind === "too-large") {
    throw new ToolError(`${file.path} is larger than ${MAX_MIB} MiB. Make a smaller copy with bash, and read that.`);
  }
  const start = Buffer.from(file.base64.slice(0, 16), "base64").toString("latin1");
  const [mediaType] = SIGNATURES.find(([, signature]) => signature.test(start)) ?? [];
  if (!mediaType) return undefined;
  return {
    output: `${file.path} is attached.`,
    attachments: [{ name: posix.basename(file.path), mediaType, base64: file.base64 }],
  };
}
