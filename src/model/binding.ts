import { createHash } from "node:crypto";
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import type { Family } from "./model.ts";

type Streaming = Pick<LanguageModelV3, "doStream">;

/**
 * Claude binds its reasoning to the system prompt, the tools and every message before it, and refuses it behind
 * anything else. So what it signs is stamped with a digest of those, and is replayed only while the digest holds.
 * That covers every rewrite, whoever makes it: compaction, a deleted comment, a plugin, a refused attachment.
 */
export function keepingReasoningBound(model: Streaming, family: Family): Streaming {
  if (family !== "claude") return model;
  return {
    async doStream(call) {
      const { prompt, prefix } = withoutStale(call);
      const result = await model.doStream({ ...call, prompt });
      const stamp = new TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart>({
        transform(part, output) {
          const providerMetadata = "providerMetadata" in part && part.providerMetadata;
          output.enqueue(
            providerMetadata ? { ...part, providerMetadata: { ...providerMetadata, countersign: { prefix } } } : part,
          );
        },
      });
      return { ...result, stream: result.stream.pipeThrough(stamp) };
    },
  };
}

function withoutStale(call: LanguageModelV3CallOptions): { prompt: LanguageModelV3Message[]; prefix: string } {
  const hash = createHash("sha256").update(JSON.stringify(call.tools ?? []));
  const prefix = (): string => hash.copy().digest("base64url").slice(0, 22);
  const prompt = call.prompt.map((message) => {
    const stale = message.role === "assistant" && !isBound(message.content, prefix);
    hash.update(digestOf(message));
    return stale ? unsigned(message) : message;
  });
  return { prompt, prefix: prefix() };
}

type Said = Extract<LanguageModelV3Message, { role: "assistant" }>;

/** What was stored without a stamp may be bound to anything. */
function isBound(content: Said["content"], prefix: () => string): boolean {
  return content.every(({ providerOptions }) => !providerOptions || providerOptions.countersign?.prefix === prefix());
}

/** A gateway keeps the signature on the calls as well. */
function unsigned(message: Said): Said {
  const said = message.content.filter(({ type }) => type !== "reasoning");
  return { ...message, content: said.map(({ providerOptions: _, ...part }) => part) };
}

const digests = new WeakMap<LanguageModelV3Message, Buffer>();

/** Earlier reasoning is no part of what later reasoning is bound to. */
function digestOf(message: LanguageModelV3Message): Buffer {
  const digest =
    digests.get(message) ??
    createHash("sha256")
      .update(JSON.stringify(message.role === "assistant" ? unsigned(message) : message))
      .digest();
  digests.set(message, digest);
  return digest;
}
