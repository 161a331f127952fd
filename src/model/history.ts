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
import { familyOf, isMistral } from "./family.ts";
import type { Prompt } from "./model.ts";

type UserPart = LanguageModelV3TextPart | LanguageModelV3FilePart;
type AssistantPart = LanguageModelV3TextPart | LanguageModelV3ReasoningPart | LanguageModelV3ToolCallPart;
type CallIds = ReadonlyMap<string, string>;

interface Converted {
  /** Absent when nothing is left that a provider would accept. */
  readonly message?: LanguageModelV3Message;
  /** The ids under which a step's calls are sent, where they are not the calls' own. */
  readonly callIds?: CallIds;
  /** A tool result's attachments. Few providers take them in the result, so they follow as a user message. */
  readonly media?: readonly UserPart[];
}

/** What one model accepts. */
interface Rules {
  readonly model: string;
  readonly callId: RegExp;
  /** Makes an id that the model accepts out of a hexadecimal digest. */
  newCallId(digest: string): string;
  /** Whether two user messages, or a result and a user message, need the assistant's between them. */
  readonly alternates: boolean;
  readonly media: ReadonlySet<string>;
}

const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const CARRY_ON: LanguageModelV3Message = { role: "user", content: textParts("Carry on.") };

function rulesFor(model: string, like: string): Rules {
  const family = familyOf(like);
  const usual: Rules = {
    model,
    callId: family === "claude" ? /^[\w-]{1,64}$/ : /./,
    newCallId: (digest) => `call_${digest.slice(0, 24)}`,
    alternates: /gemma/i.test(like),
    media: new Set(family === "other" ? IMAGES : [...IMAGES, "application/pdf"]),
  };
  if (!isMistral(like)) return usual;
  const newCallId = (digest: string): string => BigInt(`0x${digest}`).toString(36).slice(-9);
  return { ...usual, callId: /^[a-z\d]{9}$/i, newCallId, alternates: true };
}

/** Returns a function that words a prompt for `model`, which behaves as `like` does. It converts each message once. */
export function createHistory(model: string, like = model): (prompt: Prompt) => LanguageModelV3Message[] {
  const rules = rulesFor(model, like);
  const cache = new WeakMap<Message, Converted>();

  return ({ system, messages }) => {
    const prompt: LanguageModelV3Message[] = system
      .flatMap(textParts)
      .map(({ text }) => ({ role: "system", content: text }));

    function add(message: LanguageModelV3Message): void {
      const previous = prompt.at(-1)?.role;
      if (rules.alternates && message.role === "user" && (previous === "user" || previous === "tool")) {
        prompt.push({ role: "assistant", content: textParts("Noted.") });
      }
      // The reply was given to these words, so they stay where they were.
      if (message.role === "assistant" && previous === "assistant") prompt.push(CARRY_ON);
      prompt.push(message);
    }

    let callIds: CallIds | undefined;
    let media: UserPart[] = [];
    for (const [position, message] of messages.entries()) {
      let converted = cache.get(message);
      // A result must follow its call's id, which changes if a shortened history has the call converted anew.
      if (!converted || (message.role === "tool" && converted.callIds !== callIds)) {
        converted = convert(message, rules, { position, callIds });
        cache.set(message, converted);
      }
      if (message.role === "assistant") callIds = converted.callIds;
      if (converted.message) add(converted.message);
      if (converted.media) media.push(...converted.media);
      if (media.length > 0 && messages[position + 1]?.role !== "tool") {
        add({ role: "user", content: media });
        media = [];
      }
    }
    // Claude and Mistral refuse a history that ends with their own words.
    if (prompt.at(-1)?.role === "assistant") add(CARRY_ON);
    return prompt;
  };
}

function convert(message: Message, rules: Rules, context: { position: number; callIds?: CallIds }): Converted {
  const attach = (attachment: Attachment): UserPart[] => attachmentParts(attachment, rules);
  switch (message.role) {
    case "user": {
      const content = [...textParts(message.text), ...(message.attachments ?? []).flatMap(attach)];
      return content.length > 0 ? { message: { role: "user", content } } : {};
    }
    case "assistant": {
      const own = message.model === rules.model;
      const calls = message.parts.filter((part) => part.type === "call");
      const renamed = own ? calls.filter(({ id }) => !rules.callId.test(id)) : calls;
      const callIds = new Map(renamed.map((call) => [call.id, rules.newCallId(digestOf(call, context.position))]));
      const content = message.parts.flatMap((part) => (own ? ownParts : foreignParts)(part, callIds));
      // Reasoning that led to nothing is refused when it is replayed.
      return content.some(({ type }) => type !== "reasoning")
        ? { message: { role: "assistant", content }, callIds }
        : {};
    }
    case "tool": {
      const { call, result } = message;
      const { callIds } = context;
      const value = textParts(result.output)[0]?.text ?? "(no output)";
      const output = { type: result.status === "error" ? "error-text" : "text", value } as const;
      return {
        message: { role: "tool", content: [{ type: "tool-result", ...naming(call, callIds), output }] },
        callIds,
        media: result.attachments?.flatMap(attach),
      };
    }
  }
}

function ownParts(part: Part, callIds: CallIds): AssistantPart[] {
  const providerOptions = part.provider;
  switch (part.type) {
    case "text":
      return textParts(part.text).map((text) => ({ ...text, providerOptions }));
    case "reasoning":
      if (part.tags) return textParts(`${part.tags[0]}\n${part.text}\n${part.tags[1]}\n\n`);
      // It may be signed, so not one character can change.
      return [{ type: "reasoning", text: part.text, providerOptions }];
    case "call":
      return [{ type: "tool-call", ...naming(part, callIds), input: callInput(part), providerOptions }];
  }
}

/** Signatures and encrypted reasoning mean something only to the model that wrote them. */
function foreignParts(part: Part, callIds: CallIds): AssistantPart[] {
  if (part.type !== "call") return textParts(part.text);
  return [{ type: "tool-call", ...naming(part, callIds), input: callInput(part) }];
}

/** One provider's ids can be too long for another, hold the wrong characters, or repeat from step to step. */
function digestOf(call: CallPart, position: number): string {
  return createHash("sha256").update(`${position} ${call.id} ${call.input}`).digest("hex");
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

function attachmentParts({ name, mediaType, base64 }: Attachment, { media }: Rules): UserPart[] {
  if (!media.has(mediaType)) return textParts(`[${name} is left out: the model cannot read ${mediaType}.]`);
  return [...textParts(`Attached: ${name}`), { type: "file", mediaType, data: base64 }];
}
