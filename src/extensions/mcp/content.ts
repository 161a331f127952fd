import type { ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import type { Attachment } from "../../session/messages.ts";
import { abridge } from "../../session/shorten.ts";
import { attachmentOf, fitMedia, MAX_ATTACHED_BYTES, mediaTypeOf } from "../../tools/images.ts";
import { ToolError, type ToolOutput } from "../../tools/tool.ts";

const MAX_BLOB_MIB = 10;
const MAX_ATTACHMENTS = 10;
const MAX_CHARS = 2_000_000;

/** What a server sent, as a tool's result. Images and PDFs are attached, and other bytes only named. */
export async function present(blocks: readonly ContentBlock[], signal: AbortSignal): Promise<ToolOutput> {
  const attachments: Attachment[] = [];
  let files = 0;

  async function attach(name: string, base64: string): Promise<string> {
    const bytes = Buffer.from(base64, "base64");
    const mediaType = mediaTypeOf(bytes);
    const leftOut = (why: string): string => `[${name} is left out: ${why}.]`;
    if (!mediaType) return leftOut("it is neither an image nor a PDF");
    if (bytes.length > MAX_BLOB_MIB * 2 ** 20) return leftOut(`it is larger than ${MAX_BLOB_MIB} MiB`);
    if (++files > MAX_ATTACHMENTS) return leftOut(`only ${MAX_ATTACHMENTS} files are attached`);
    try {
      const media = await fitMedia(name, { mediaType, bytes }, signal);
      if (media.bytes.length > MAX_ATTACHED_BYTES) return leftOut("it is too large for a model");
      attachments.push(attachmentOf(name, media));
      return `[${name} is attached.]`;
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return leftOut("it is damaged, or has too many pixels");
    }
  }

  async function textOf(block: ContentBlock): Promise<string> {
    switch (block.type) {
      case "text":
        return block.text;
      case "image":
      case "audio":
        return attach(block.type, block.data);
      case "resource_link":
        return `[Resource ${block.uri}: ${block.description ?? block.name}]`;
      case "resource": {
        const { resource } = block;
        return "text" in resource ? resource.text : attach(abridge(resource.uri, 200), resource.blob);
      }
    }
  }

  const texts: string[] = [];
  for (const block of blocks) texts.push(await textOf(block));
  const output = abridge(texts.join("\n\n"), MAX_CHARS) || "The server sent nothing.";
  return { output, ...(attachments.length > 0 && { attachments }) };
}
