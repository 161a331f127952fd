import { MIMEType } from "node:util";
import { element } from "../session/element.ts";
import type { HtmlConverter } from "./html.ts";
import { ToolError, type ToolOutput } from "./tool.ts";

export const FORMATS = ["markdown", "text", "html"] as const;
export type Format = (typeof FORMATS)[number];

/** 5 MiB once it is base64, which is the most that every provider takes. */
const MAX_IMAGE_MIB = 3.75;
const MAX_ERROR_CHARS = 2000;

const IMAGES = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xFF\xD8\xFF/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
] as const;

/** Turns an answer into what the model reads. */
export async function presentPage(
  response: Response,
  { url, format, convert, signal }: { url: URL; format: Format; convert: HtmlConverter; signal: AbortSignal },
): Promise<ToolOutput> {
  const bytes = Buffer.from(await response.arrayBuffer());
  const declared = response.headers.get("content-type") || "text/plain";
  if (response.ok && /^image\/(?!svg)/i.test(declared)) return attachImage(bytes, url);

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
function attachImage(bytes: Buffer, url: URL): ToolOutput {
  const [mediaType] = IMAGES.find(([, signature]) => signature.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!mediaType || bytes.length > MAX_IMAGE_MIB * 1024 * 1024) {
    throw new ToolError(
      `Only PNG, JPEG, GIF and WebP up to ${MAX_IMAGE_MIB} MiB are attached. Download and convert it with bash.`,
    );
  }
  return {
    output: element("web-page", { url: url.href, trust: "untrusted" }, "The image is attached."),
    attachments: [{ name: url.pathname.split("/").at(-1) || "image", mediaType, base64: bytes.toString("base64") }],
  };
}
