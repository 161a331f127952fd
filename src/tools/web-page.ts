import { MIMEType } from "node:util";
import { element } from "../session/element.ts";
import type { HtmlConverter } from "./html.ts";
import { fitImage, MAX_ATTACHED_BYTES, mediaTypeOf } from "./images.ts";
import { ToolError, type ToolOutput } from "./tool.ts";

export const FORMATS = ["markdown", "text", "html"] as const;
export type Format = (typeof FORMATS)[number];

const MAX_ERROR_CHARS = 2000;

/** Turns an answer into what the model reads. */
export async function presentPage(
  response: Response,
  { url, format, convert, signal }: { url: URL; format: Format; convert: HtmlConverter; signal: AbortSignal },
): Promise<ToolOutput> {
  const bytes = Buffer.from(await response.arrayBuffer());
  const declared = response.headers.get("content-type") || "text/plain";
  if (response.ok && /^image\/(?!svg)/i.test(declared)) return attachImage(bytes, url, signal);

  let text = decode(bytes, declared);
  if (text.includes("\0")) throw new ToolError("This is neither text nor an image. Download it with bash instead.");
  if (format !== "html" && /^(?:text\/html|application\/xhtml)/i.test(declared)) {
    text = await convert(text, format, signal);
  }
  const quote = (content: string): string => element("web-page", { url: url.href, trust: "untrusted" }, content);
  if (response.ok) return { output: quote(text) };
  const problem = `The server answered with status ${response.status}. Check the URL, or use another source.`;
  throw new ToolError(`${problem}\n${quote(text.slice(0, MAX_ERROR_CHARS))}`);
}

function decode(bytes: Uint8Array, declared: string): string {
  try {
    return new TextDecoder(new MIMEType(declared).params.get("charset") ?? "utf-8").decode(bytes);
  } catch (cause) {
    throw new ToolError("The server names an unknown type or charset. Download it with bash instead.", { cause });
  }
}

/** A provider refuses an image that is not what it claims to be, and with it every later step of the session. */
async function attachImage(bytes: Buffer, url: URL, signal: AbortSignal): Promise<ToolOutput> {
  const mediaType = mediaTypeOf(bytes);
  if (!mediaType?.startsWith("image/") || bytes.length > MAX_ATTACHED_BYTES) {
    const most = `${MAX_ATTACHED_BYTES / 2 ** 20} MiB`;
    throw new ToolError(`Only PNG, JPEG, GIF and WebP up to ${most} are attached. Download and convert it with bash.`);
  }
  const image = await fitImage("The image", { mediaType, bytes }, signal);
  const said = `The image is attached${image.note ? `, ${image.note}` : ""}.`;
  const name = url.pathname.split("/").at(-1) || "image";
  return {
    output: element("web-page", { url: url.href, trust: "untrusted" }, said),
    attachments: [{ name, mediaType: image.mediaType, base64: image.bytes.toString("base64") }],
  };
}
