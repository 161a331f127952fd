/// <reference lib="es2024.string" />
import { createHash } from "node:crypto";
import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3ReasoningPart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
} from "@ai-sdk/provider";
import type { Attachment, CallPart, Message, Part } from "../session/messages.ts";
import type { Prompt } from "./model.ts";

type UserPart = LanguageModelV3TextPart | LanguageModelV3FilePart;
type AssistantPart = LanguageModelV3TextPart | LanguageModelV3ReasoningPart | LanguageModelV3ToolCallPart;
type CallIds = ReadonlyMap<string, string>;

interface Converted {
  /** Absent when nothing is left that a provider would accept. */
  readonly message?: LanguageModelV3Message;
  /** The ids under which another model's calls are sent. */
  readonly callIds?: CallIds;
  /** A tool result's attachments. Few providers take them in the result, so they follow as a user message. */
  readonly media?: readonly UserPart[];
}

const readableMedia = new Set(["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"]);

/** Returns a function that words a prompt for `model`. It converts each message once. */
export function createHistory(model: string): (prompt: Prompt) => LanguageModelV3Message[] {
  const cache = new WeakMap<Message, Converted>();

  return ({ system, messages }) => {
    const prompt: LanguageModelV3Message[] = system
      .flatMap(textParts)
      .map(({ text }) => ({ role: "system", content: text }));
    let callIds: CallIds | undefined;
    let media: UserPart[] = [];
    for (const [position, message] of messages.entries()) {
      const converted = cache.get(message) ?? convert(message, { model, position, callIds });
      cache.set(message, converted);
      if (message.role === "assistant") callIds = converted.callIds;
      if (converted.message) prompt.push(converted.message);
      if (converted.media) media.push(...converted.media);
      if (media.length > 0 && messages[position + 1]?.role !== "tool") {
        prompt.push({ role: "user", content: media });
        media = [];
      }
    }
    return prompt;
  };
}

function convert(message: Message, context: { model: string; position: number; callIds?: CallIds }): Converted {
  switch (message.role) {
    case "user": {
      const content = [...textParts(message.text), ...(message.attachments ?? []).flatMap(attachmentParts)];
      return content.length > 0 ? { message: { role: "user", content } } : {};
    }
    case "assistant": {
      const callIds = message.model === context.model ? undefined : portableIds(message.parts, context.position);
      const content = message.parts.flatMap((part) => (callIds ? foreignParts(part, callIds) : ownParts(part)));
      // Reasoning that led to nothing is refused when it is replayed.
      return content.some(({ type }) => type !== "reasoning")
        ? { message: { role: "assistant", content }, callIds }
        : {};
    }
    case "tool": {
      const { call, result } = message;
      const value = textParts(result.output)[0]?.text ?? "(no output)";
      const output = { type: result.status === "error" ? "error-text" : "text", value } as const;
      return {
        message: { role: "tool", content: [{ type: "tool-result", ...naming(call, context.callIds), output }] },
        media: result.attachments?.flatMap(attachmentParts),
      };
    }
  }
}

function ownParts(part: Part): AssistantPart[] {
  const providerOptions = part.provider;
  switch (part.type) {
    case "text":
      return textParts(part.text).map((text) => ({ ...text, providerOptions }));
    case "reasoning":
      // It may be signed, so not one character can change.
      return [{ type: "reasoning", text: part.text, providerOptions }];
    case "call":
      return [{ type: "tool-call", ...naming(part), input: callInput(part), providerOptions }];
  }
}

/** Signatures and encrypted reasoning mean something only to the model that wrote them. */
function foreignParts(part: Part, callIds: CallIds): AssistantPart[] {
  if (part.type !== "call") return textParts(part.text);
  return [{ type: "tool-call", ...naming(part, callIds), input: callInput(part) }];
}

/** One provider's ids can be too long for another, hold the wrong characters, or repeat from step to step. */
function portableIds(parts: readonly Part[], position: number): CallIds {
  const digest = (call: CallPart): string =>
    createHash("sha256").update(`${position} ${call.id} ${call.input}`).digest("hex");
  return new Map(
    parts.flatMap((part) => (part.type === "call" ? [[part.id, `call_${digest(part).slice(0, 24)}`]] : [])),
  );
}

/** A model can make up a tool name that its own provider then refuses in the history. */
function naming(call: CallPart, callIds?: CallIds): { toolCallId: string; toolName: string } {
  const toolName = call.tool.slice(0, 64).replace(/[^\w-]/g, "_") || "unnamed";
  return { toolCallId: callIds?.get(call.id) ?? call.id, toolName };
}

/** Providers take only an object here. Anything else is wrapped, so that the model still sees its mistake. */
function callInput({ input }: CallPart): object {
  try {
    const value: unknown = JSON.parse(input.trim() || "{}", (_key, item) =>
      typeof item === "string" ? item.toWellFormed() : item,
    );
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  } catch {
    // The call's result has already told the model what was wrong.
  }
  return { invalid_arguments: input.toWellFormed() };
}

/** Providers refuse blank text, and the half of a surrogate pair that truncation leaves behind. */
function textParts(text: string): LanguageModelV3TextPart[] {
  return text.trim() === "" ? [] : [{ type: "text", text: text.toWellFormed() }];
}

function attachmentParts({ name, mediaType, base64 }: Attachment): UserPart[] {
  if (!readableMedia.has(mediaType)) return textParts(`[${name} is left out: the model cannot read ${mediaType}.]`);
  return [...textParts(`Attached: ${name}`), { type: "file", mediaType, data: base64 }];
}
