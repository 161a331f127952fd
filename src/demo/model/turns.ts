import { sign } from "./dialect.ts";
import type { RequestMessage } from "./request.ts";
import type { ReplyPart } from "./steps.ts";

export type Block =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "reasoning"; readonly text: string; readonly signature: string }
  | { readonly type: "call"; readonly id: string; readonly tool: string; readonly input: string }
  | { readonly type: "result"; readonly id: string; readonly text: string; readonly failed: boolean };

/** A message of Claude's, at Anthropic or at Bedrock. Results travel inside the user's turn. */
export interface Turn {
  readonly role: "user" | "assistant";
  readonly blocks: readonly Block[];
}

export type SignedPart = ReplyPart & { readonly signature?: string };

const INVALID = "Invalid signature in thinking block.";

/** Throws on what Claude refuses. Each block of a user's turn becomes a message, as it is in the other dialects. */
export function readTurns(turns: readonly Turn[], { cacheMarks }: { cacheMarks: number }): RequestMessage[] {
  if (cacheMarks > 4) throw new Error(`At most 4 cache marks are allowed. Found ${cacheMarks}.`);
  if (turns.at(-1)?.role !== "user") throw new Error("The conversation must end with a user message.");
  const blocks = turns.flatMap((turn) => turn.blocks);
  for (const block of blocks) {
    if (block.type === "result" && block.failed && block.text === "") {
      throw new Error("The content of a failed tool result cannot be empty.");
    }
  }
  const ids = blocks.flatMap((block) => (block.type === "call" ? [block.id] : []));
  if (new Set(ids).size < ids.length) throw new Error("The ids of tool calls must be unique.");
  return turns.flatMap(({ role, blocks }) => (role === "user" ? blocks.map(userMessage) : assistantMessage(blocks)));
}

/** What the next thinking block is bound to: all that came before it but thinking, and the thinking block before it. */
export interface Binding {
  readonly prefix: string;
  readonly previous: string;
}

/**
 * Throws on a thinking block that was altered, or that follows anything other than what it followed when it was
 * written. The oldest blocks may be left out, but none between two others. `opening` is the system text and the tools.
 */
export function readBinding(opening: unknown, turns: readonly Turn[]): Binding {
  let prefix = sign(JSON.stringify(opening, (key, value) => (key === "cache_control" ? undefined : value)));
  let previous = "";
  for (const { role, blocks } of turns) {
    const turnPrefix = prefix;
    for (const block of blocks) {
      if (block.type !== "reasoning") {
        prefix = sign(JSON.stringify([prefix, role, block]));
        continue;
      }
      const [own, boundTo, after] = block.signature.split(".");
      if (own !== sign(block.text)) throw new Error(INVALID);
      if (boundTo !== turnPrefix || (previous && after !== previous)) {
        throw new Error(`${INVALID} The block is bound to a different conversation.`);
      }
      previous = sign(block.signature);
    }
  }
  return { prefix, previous };
}

/** Claude thinks before every reply, with no text unless the script has some. Each thought gets its signature. */
export function signed(parts: readonly ReplyPart[], binding: Binding | undefined): SignedPart[] {
  let previous = binding?.previous;
  const thought = parts.some(({ type }) => type === "reasoning") ? [] : [{ type: "reasoning", text: "" } as const];
  return [...thought, ...parts].map((part) => {
    if (part.type !== "reasoning") return part;
    const signature = [sign(part.text), binding?.prefix, previous].join(".");
    previous = sign(signature);
    return { ...part, signature };
  });
}

function userMessage(block: Block): RequestMessage {
  if (block.type === "result") return { role: "tool", text: block.text, calls: [], answers: block.id };
  if (block.type === "text") return { role: "user", text: block.text, calls: [] };
  throw new Error(`A user message cannot hold a ${block.type} block.`);
}

function assistantMessage(blocks: readonly Block[]): RequestMessage {
  return {
    role: "assistant",
    text: blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
    calls: blocks.filter((block) => block.type === "call").map(({ id, tool, input }) => ({ id, tool, input })),
  };
}
