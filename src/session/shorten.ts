import type { Attachment, Message, Part } from "./messages.ts";

export const CHARS_PER_TOKEN = 4;

/** Roles, ids and delimiters. */
const FRAME_TOKENS = 8;
const IMAGE_TOKENS = 1_600;
/** A document is billed by its pages, which its size only hints at. */
const DOCUMENT_CHARS_PER_TOKEN = 40;
/** Text up to this length says more than the note that would replace it. */
const SHORT_CHARS = 300;

const PRUNED_RESULT = "[This old result was removed to save space. Repeat the call if you need it.]";
const PRUNED_INPUT = "[You sent this in full. It has since been removed from the history to save space.]";

export function tokensIn(text: string): number {
  return Math.ceil(text.length / CHARS_PER_TOKEN);
}

export function estimateTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + FRAME_TOKENS + contentTokens(message), 0);
}

/** What a prompt takes before its first message. */
export function fixedTokens({ system, tools }: { system: readonly string[]; tools: readonly unknown[] }): number {
  return tokensIn(JSON.stringify([system, tools]));
}

function contentTokens(message: Message): number {
  if (message.role === "assistant") {
    return message.parts.reduce((sum, part) => sum + tokensIn(part.type === "call" ? part.input : part.text), 0);
  }
  const text = message.role === "user" ? message.text : message.result.output;
  return attachmentsOf(message).reduce((sum, attachment) => sum + attachmentTokens(attachment), tokensIn(text));
}

function attachmentTokens({ mediaType, base64 }: Attachment): number {
  if (mediaType.startsWith("image/")) return IMAGE_TOKENS;
  return Math.max(IMAGE_TOKENS, Math.ceil(base64.length / DOCUMENT_CHARS_PER_TOKEN));
}

export function attachmentsOf(message: Message): readonly Attachment[] {
  if (message.role === "assistant") return [];
  return (message.role === "user" ? message.attachments : message.result.attachments) ?? [];
}

/**
 * Without long results and long arguments. A skill's text stays, since it is instructions.
 * A step and its results are all made anew, because what is cached for a result depends on its step.
 */
export function pruned(message: Message): Message {
  if (message.role === "user") return message;
  if (message.role === "assistant") return { ...message, parts: message.parts.map(prunedPart) };
  const { status, title, output, attachments } = message.result;
  if (message.call.tool === "skill" || (output.length <= SHORT_CHARS && !attachments?.length)) return { ...message };
  return { ...message, result: { status, title, output: PRUNED_RESULT } };
}

function prunedPart(part: Part): Part {
  if (part.type !== "call" || part.input.length <= SHORT_CHARS) return part;
  const short = (_key: string, value: unknown): unknown =>
    typeof value === "string" && value.length > SHORT_CHARS ? PRUNED_INPUT : value;
  try {
    return { ...part, input: JSON.stringify(JSON.parse(part.input, short)) };
  } catch {
    return { ...part, input: PRUNED_INPUT };
  }
}

/** A result of at most `chars`, or the message itself when it is within them. */
export function cut(message: Message, chars: number): Message {
  if (message.role !== "tool" || contentTokens(message) <= Math.ceil(chars / CHARS_PER_TOKEN)) return message;
  const { result } = withoutAttachments(message) as typeof message;
  const output = clip(result.output, chars, "to fit the context window. Ask for a smaller part at a time");
  return { ...message, result: { ...result, output } };
}

export function withoutAttachments(message: Message): Message {
  const notes = attachmentsOf(message).map(({ name }) => `\n[The attachment ${name} was removed to save space.]`);
  if (message.role === "assistant" || notes.length === 0) return message;
  if (message.role === "user") return { role: "user", text: message.text + notes.join("") };
  const { attachments: _removed, ...result } = message.result;
  return { ...message, result: { ...result, output: result.output + notes.join("") } };
}

/** Without anything that a provider has signed or encrypted, or the message itself when it has nothing of the kind. */
export function withoutReasoning(message: Message): Message {
  if (message.role !== "assistant" || !message.parts.some(({ provider }) => provider)) return message;
  const said = message.parts.filter(({ type }) => type !== "reasoning");
  return { ...message, parts: said.map(({ provider: _, ...part }) => part) };
}

/** Keeps both ends, within `chars`, and says how much is missing between them. */
export function clip(text: string, chars: number, why = "here"): string {
  if (text.length <= chars) return text;
  const note = (count: number): string => `\n[${count} characters were cut ${why}.]\n`;
  const half = Math.max(0, Math.floor((chars - note(text.length).length) / 2));
  return text.slice(0, half) + note(text.length - 2 * half) + text.slice(text.length - half);
}

/** Keeps the first `chars`, and never half of a surrogate pair, for which a provider would refuse the request. */
export function abridge(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars).replace(/\p{Cs}$/u, "")}…` : text;
}
