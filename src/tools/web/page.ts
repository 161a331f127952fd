import { MIMEType } from "node:util";
import { element } from "../../session/element.ts";
import { attachmentOf, fitMedia, MAX_ATTACHED_BYTES, type Media, mediaTypeOf } from "../images.ts";
import { ToolError, type ToolOutput } from "../tool.ts";
import type { HtmlConverter } from "./html.ts";

export const FORMATS = ["markdown", "text", "html"] as const;
export type Format = (typeof FORMATS)[number];

const MAX_ERROR_CHARS = 2000;
const MOST_ATTACHED = `${MAX_ATTACHED_BYTES / 2 ** 20} MiB`;

/** Turns an answer into what the model reads. */
export async function presentPage(
  response: Response,
  { url, format, convert, signal }: { url: URL; format: Format; convert: HtmlConverter; signal: AbortSignal },
): Promise<ToolOutput> {
  const bytes = Buffer.from(await response.arrayBuffer());
  const declared = response.headers.get("content-type") || "text/plain";
  if (response.ok && mediaTypeOf(bytes) === "application/pdf") return attachDocument(bytes, url);
  if (response.ok && /^image\/(?!svg)/i.test(declared)) return attachImage(bytes, url, signal);

  let text = decode(bytes, declared);
  if (text.includes("\0")) throw new ToolError("This is not text, an image or a PDF. Download it with bash instead.");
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
    throw new ToolError(
      `Only PNG, JPEG, GIF and WebP up to ${MOST_ATTACHED} are attached. Download and convert it with bash.`,
    );
  }
  return attached("image", await fitMedia("The image", { mediaType, bytes }, signal), url);
}

function attachDocument(bytes: Buffer, url: URL): ToolOutput {
  if (bytes.length <= MAX_ATTACHED_BYTES) return attached("document", { mediaType: "application/pdf", bytes }, url);
  throw new ToolError(`Only PDFs up to ${MOST_ATTACHED} are attached. Download it and extract its text with bash.`);
}

function attached(kind: string, media: Media, url: URL): ToolOutput {
  const said = `The ${kind} is attached${media.note ? `, ${media.note}` : ""}.`;
  const name = url.pathname.split("/").at(-1) || kind;
  return {
    output: element("web-page", { url: url.href, trust: "untrusted" }, said),
    attachments: [attachmentOf(name, media)],
  };
}
