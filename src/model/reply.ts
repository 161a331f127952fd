import { randomBytes } from "node:crypto";
import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import type { Delta, Part, ProviderData, Reply, Usage } from "../session/messages.ts";
import { CHARS_PER_TOKEN } from "../session/shorten.ts";
import type { StreamPart } from "./stream.ts";
import { sortingText, withWrittenReasoning } from "./written-reasoning.ts";

/** Several times what any model may write at once. Not every server has a limit of its own. */
const MAX_REPLY_CHARS = 2_000_000;
export const MAX_CALLS = 500;
const MAX_PROSE_PARTS = 10_000;

interface Prose {
  readonly type: "text" | "reasoning";
  text: string;
  provider?: ProviderData;
}

/**
 * Assembles a reply from a stream that ends in `finish`, and passes on its deltas as they come.
 * A reply that runs away is abandoned: it has no parts, ends by `length`, and is charged by its size and its prompt's.
 */
export async function collectReply(
  stream: AsyncIterable<StreamPart>,
  onDelta: (delta: Delta) => void,
  estimatePrompt: () => number,
): Promise<Reply> {
  const parts: Part[] = [];
  const open = new Map<string, Prose>();
  const ids = createCallIds();
  const sorter = sortingText(onDelta);
  let ending: Omit<Reply, "parts"> | undefined;
  const size = { streamed: 0, inputs: 0, announced: 0, calls: 0 };

  for await (const event of stream) {
    if ("delta" in event) size.streamed += event.delta.length;
    if (event.type === "tool-input-start") size.announced += 1;
    if (event.type === "tool-call") [size.calls, size.inputs] = [size.calls + 1, size.inputs + event.input.length];
    // A call may be streamed and then given whole, or only given whole.
    const chars = Math.max(size.streamed, size.inputs);
    const tooMany = Math.max(size.announced, size.calls) > MAX_CALLS || parts.length - size.calls > MAX_PROSE_PARTS;
    if (chars > MAX_REPLY_CHARS || tooMany || event.type === "endless") return abandoned(estimatePrompt(), chars);

    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${event.id}`;
        const prose = open.get(key) ?? { type, text: "" };
        if (!open.has(key)) parts.push(prose);
        open.set(key, prose);
        if (event.providerMetadata) prose.provider = event.providerMetadata;
        if ("delta" in event && event.delta !== "") {
          prose.text += event.delta;
          if (type === "text") sorter.add(event.delta);
          else onDelta({ type, text: event.delta });
        }
        if (event.type.endsWith("-end")) open.delete(key);
        if (event.type === "text-end") sorter.end();
        break;
      }
      case "tool-input-start":
        onDelta({ type: "call.pending", call: ids.announce(event.id), tool: event.toolName });
        break;
      case "tool-call": {
        const { toolCallId, toolName: tool, input, providerMetadata: provider } = event;
        parts.push({ type: "call", id: ids.complete(toolCallId), tool, input, ...(provider && { provider }) });
        break;
      }
      case "finish": {
        const { unified } = event.finishReason;
        ending = { finish: unified === "error" ? "other" : unified, usage: disjointUsage(event.usage) };
        break;
      }
    }
  }
  if (!ending) throw new Error("The model's stream had no finish.");
  return { ...ending, parts: withWrittenReasoning(parts.filter(isWorthKeeping)) };
}

function abandoned(input: number, chars: number): Reply {
  const output = Math.ceil(chars / CHARS_PER_TOKEN);
  return { parts: [], finish: "length", usage: { input, output, reasoning: 0, cacheRead: 0, cacheWrite: 0 } };
}

/** Encrypted reasoning has no text, and must be replayed all the same. */
function isWorthKeeping(part: Part): boolean {
  return part.type === "call" || part.text !== "" || (part.type === "reasoning" && part.provider !== undefined);
}

/** Some servers give every call in a step the same id, or none. A call keeps the id that it was announced with. */
function createCallIds(): Record<"announce" | "complete", (given: string) => string> {
  const taken = new Set<string>();
  const announced = new Map<string, string[]>();

  function take(given: string): string {
    const id = given && !taken.has(given) ? given : `call_${randomBytes(12).toString("hex")}`;
    taken.add(id);
    return id;
  }

  return {
    announce(given) {
      const id = take(given);
      const waiting = announced.get(given) ?? [];
      waiting.push(id);
      announced.set(given, waiting);
      return id;
    },
    complete: (given) => announced.get(given)?.shift() ?? take(given),
  };
}

function disjointUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
  const count = (tokens = 0): number => Math.max(0, tokens);
  const cacheRead = count(inputTokens.cacheRead);
  const cacheWrite = count(inputTokens.cacheWrite);
  const reasoning = count(outputTokens.reasoning);
  return {
    input: count(count(inputTokens.total) - cacheRead - cacheWrite),
    output: count(count(outputTokens.total) - reasoning),
    reasoning,
    cacheRead,
    cacheWrite,
  };
}
