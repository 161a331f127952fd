import { sign } from "./dialect.ts";
import type { RequestMessage } from "./request.ts";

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

/** Throws on what Claude refuses. Each block of a user's turn becomes a message, as it is in the other dialects. */
export function readTurns(turns: readonly Turn[], { cacheMarks }: { cacheMarks: number }): RequestMessage[] {
  if (cacheMarks > 4) throw new Error(`At most 4 cache marks are allowed. Found ${cacheMarks}.`);
  if (turns.at(-1)?.role !== "user") throw new Error("The conversation must end with a user message.");
  const blocks = turns.flatMap((turn) => turn.blocks);
  for (const block of blocks) {
    if (block.type === "reasoning" && block.signature !== sign(block.text)) {
      throw new Error("Invalid signature in a thinking block.");
    }
    if (block.type === "result" && block.failed && block.text === "") {
      throw new Error("The content of a failed tool result cannot be empty.");
    }
  }
  const ids = blocks.flatMap((block) => (block.type === "call" ? [block.id] : []));
  if (new Set(ids).size < ids.length) throw new Error("The ids of tool calls must be unique.");
  return turns.flatMap(({ role, blocks }) => (role === "user" ? blocks.map(userMessage) : assistantMessage(blocks)));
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
