import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3Message, LanguageModelV3Middleware, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import { listedLimit } from "../catalogue.ts";
import type { Connection, Target } from "../connection.ts";
import { familyOf } from "../family.ts";
import { chatUsage } from "./chat-usage.ts";
import { claudeLimit, placesToMark } from "./claude.ts";
import { untilRefused } from "./optional.ts";
import { oneSystemMessage } from "./system-message.ts";

interface WireMessage {
  readonly role: string;
  readonly content: string | readonly object[] | null;
  readonly reasoning?: string;
  readonly reasoning_content?: string;
}

/** Chat Completions at any address. */
export function connect({ provider, name, like, apiKey, baseURL = "", fetch }: Target): Connection {
  const family = familyOf(like);
  // The package files Gemini's signatures under this name, and looks for them under "google" when it replays them.
  const optionsKey = family === "gemini" ? "google" : "compatible";
  const marks = untilRefused(/cache_control/);
  const reasoning = untilRefused(/messages.{0,200}\breasoning(?:_content)?\b|reasoning_content/s);
  const usage = untilRefused(/stream_options/);

  function adapt(body: Record<string, unknown>): Record<string, unknown> {
    let messages = body.messages as WireMessage[];
    if (provider.needsReasoning) {
      messages = messages.map((message) =>
        message.role === "assistant" ? { reasoning_content: "", ...message } : message,
      );
    } else if (reasoning.refused) {
      messages = messages.map(({ reasoning: _, reasoning_content: __, ...message }) => message);
    }
    if (family === "claude" && !marks.refused) messages = withCacheMarks(messages);
    return { ...body, messages, ...(usage.refused && { stream_options: undefined }) };
  }

  const model = createOpenAICompatible({
    name: optionsKey,
    baseURL,
    apiKey,
    includeUsage: true,
    convertUsage: chatUsage,
    transformRequestBody: adapt,
    fetch,
  }).chatModel(name);
  return {
    model: wrapLanguageModel({ model, middleware: [oneSystemMessage, reasoningAsItCame, marks, reasoning, usage] }),
    seller: { providerApiUrl: provider.url ?? baseURL },
    // Several services cut a reply early unless they are given a limit, but all refuse one that exceeds their own.
    maxOutput: listedLimit(provider.id, like) ?? (family === "claude" ? claudeLimit(like) : undefined),
    optionsKey,
    effort: (reasoningEffort) => ({ reasoningEffort }),
  };
}

/** Gateways pass a mark on to Claude from a block of content. */
function withCacheMarks(messages: readonly WireMessage[]): WireMessage[] {
  const places = placesToMark(messages);
  return messages.map((message, index) => {
    const { content } = message;
    if (!places.includes(index) || !content) return message;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    return {
      ...message,
      content: [...blocks.slice(0, -1), { ...blocks.at(-1), cache_control: { type: "ephemeral" } }],
    };
  });
}

/**
 * The package reads `reasoning` as well as `reasoning_content`, but sends only the second, which Groq and Cerebras
 * refuse. The field is noted beside the text, so that it is also known to a worker that resumes the session.
 */
const reasoningAsItCame: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  transformParams: async ({ params }) => ({ ...params, prompt: params.prompt.map(inItsOwnField) }),
  async wrapStream({ doStream }) {
    const result = await doStream();
    let short = false;
    const note = new TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart>({
      transform(part, output) {
        const delta = part.type === "raw" && Object(part.rawValue).choices?.[0]?.delta;
        if (delta?.reasoning && !delta.reasoning_content) short = true;
        const noted = short && part.type === "reasoning-end";
        output.enqueue(noted ? { ...part, providerMetadata: { compatible: { field: "reasoning" } } } : part);
      },
    });
    return { ...result, stream: result.stream.pipeThrough(note) };
  },
};

function inItsOwnField(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const thoughts = message.content.filter((part) => part.type === "reasoning");
  if (!thoughts.some((part) => part.providerOptions?.compatible?.field === "reasoning")) return message;
  return {
    role: "assistant",
    content: message.content.filter((part) => part.type !== "reasoning"),
    providerOptions: { openaiCompatible: { reasoning: thoughts.map(({ text }) => text).join("") } },
  };
}
