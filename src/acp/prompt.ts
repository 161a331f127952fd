import { realpath } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import { asUsageError, UsageError } from "../cli/exit.ts";
import type { Enclosures } from "../run/local.ts";
import type { Attachment } from "../session/messages.ts";
import { attachmentOf, fitMedia, MAX_ATTACHED_BYTES, mediaTypeOf } from "../tools/images.ts";
import { fence } from "../transcript/markdown/markup.ts";
import { below } from "./content.ts";

export interface Said {
  readonly prompt: string;
  readonly enclosures?: Enclosures;
}

/** Parts what the person typed from what their editor enclosed. No file is read here, and no address is fetched. */
export async function readPrompt(blocks: readonly ContentBlock[], folder: string, signal: AbortSignal): Promise<Said> {
  let prompt = "";
  let text = "";
  const files = new Set<string>();
  const attachments: Attachment[] = [];
  for (const block of blocks) {
    if (block.type === "audio") throw new UsageError("Audio is not supported. Send text or an image.");
    if (block.type === "text") {
      prompt += block.text;
      continue;
    }
    const uri = block.type === "resource" ? block.resource.uri : block.uri;
    const path = uri ? await pathOf(uri, folder) : undefined;
    const name = path ?? uri ?? `image-${attachments.length + 1}`;
    // An editor splits a sentence around each mention, so the name takes the mention's place.
    prompt += `${/\S$/.test(prompt) ? " " : ""}[${name}]`;
    if (block.type === "image") attachments.push(await attach(name, block.data, signal));
    else if (block.type === "resource_link") path && files.add(path);
    else if ("blob" in block.resource) attachments.push(await attach(name, block.resource.blob, signal));
    else text += `\n\n[${name}], as the editor has it:\n${fence(block.resource.text, "")}`;
  }
  if (prompt.trim() === "") throw new UsageError("The prompt is empty. Say what the agent should do.");
  const enclosed = text !== "" || files.size > 0 || attachments.length > 0;
  return { prompt, enclosures: enclosed ? { text, files: [...files], attachments } : undefined };
}

async function pathOf(uri: string, folder: string): Promise<string | undefined> {
  try {
    const path = fileURLToPath(uri);
    // The editor may have opened the checkout through a link.
    return below(folder, path) ?? below(folder, await realpath(path));
  } catch {
    return undefined;
  }
}

/** What a provider would refuse must not enter the history, where it would be sent again at every step. */
async function attach(name: string, base64: string, signal: AbortSignal): Promise<Attachment> {
  const bytes = Buffer.from(base64, "base64");
  const mediaType = mediaTypeOf(bytes);
  if (!mediaType) throw new UsageError(`${name} is not a PNG, JPEG, GIF, WebP or PDF. Convert it, or leave it out.`);
  const media = await fitMedia(name, { mediaType, bytes }, signal).catch(asUsageError);
  if (media.bytes.length > MAX_ATTACHED_BYTES)
    throw new UsageError(`${name} is larger than ${MAX_ATTACHED_BYTES / 2 ** 20} MiB. Send a smaller copy.`);
  return attachmentOf(name, media);
}
