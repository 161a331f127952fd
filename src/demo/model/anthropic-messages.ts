import { z } from "zod";
import { type Dialect, filledText, halves, namedEvent, objectSchema, toolName } from "./dialect.ts";
import { describeRequest } from "./request.ts";
import { type Block, readBinding, readTurns, type SignedPart, signed } from "./turns.ts";

const callId = z.string().regex(/^[\w-]+$/);
const marked = z.object({ cache_control: z.object({ type: z.literal("ephemeral") }).optional() });
const textBlock = marked.extend({ type: z.literal("text"), text: filledText });
const wireBlock = z.discriminatedUnion("type", [
  textBlock,
  marked.extend({ type: z.enum(["image", "document"]) }),
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  marked.extend({ type: z.literal("tool_use"), id: callId, name: toolName, input: z.looseObject({}) }),
  marked.extend({
    type: z.literal("tool_result"),
    tool_use_id: callId,
    content: z.string(),
    is_error: z.boolean().default(false),
  }),
]);
const wireRequest = z.object({
  model: z.string().min(1),
  stream: z.literal(true),
  max_tokens: z.int().positive(),
  thinking: z.object({ budget_tokens: z.int().min(1024).optional() }).optional(),
  system: z.array(textBlock).default([]),
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.array(wireBlock).min(1) })).min(1),
  tools: z.array(marked.extend({ name: toolName, input_schema: objectSchema })).default([]),
});
const errorTypes: Readonly<Record<number, string>> = {
  400: "invalid_request_error",
  401: "authentication_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** Anthropic's streaming Messages API. */
export const anthropicMessages: Dialect = {
  path: /^\/v1\/messages$/,
  streamType: "text/event-stream",
  access: (origin, key) => ({
    model: "anthropic/claude-sonnet-4-5",
    env: { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: key },
  }),
  key: (headers) => headers["x-api-key"]?.toString(),

  parse(body) {
    const { model, max_tokens, thinking, system, messages, tools } = wireRequest.parse(body);
    if ((thinking?.budget_tokens ?? 0) >= max_tokens) throw new Error("max_tokens must exceed the thinking budget.");
    const blocks = [...system, ...tools, ...messages.flatMap(({ content }) => content)];
    const turns = messages.map(({ role, content }) => ({ role, blocks: content.map(readBlock) }));
    return describeRequest(body, {
      model,
      toolNames: tools.map(({ name }) => name),
      binding: readBinding([body.system, body.tools], turns),
      messages: [
        ...system.map(({ text }) => ({ role: "system" as const, text, calls: [] })),
        ...readTurns(turns, { cacheMarks: blocks.filter((block) => "cache_control" in block).length }),
      ],
    });
  },

  frames({ request, serial, parts, usage, cut }) {
    const message = { id: `msg_${serial}`, role: "assistant", model: request.model, content: [] };
    const stop_reason = parts.some(({ type }) => type === "call") ? "tool_use" : "end_turn";
    return [
      { type: "message_start", message: { ...message, usage: { input_tokens: usage.input, output_tokens: 0 } } },
      ...signed(parts, request.binding).flatMap((part, index) => {
        const { content_block, deltas } = writeBlock(part, `toolu_${serial}_${index}`);
        return [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      {
        type: "message_delta",
        delta: { stop_reason: cut ? "max_tokens" : stop_reason },
        usage: { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ].map(namedEvent);
  },

  overflow: { message: "prompt is too long: 200001 tokens > 200000 maximum" },
  errorBody: ({ status, message }) => ({ type: "error", error: { type: errorTypes[status] ?? "api_error", message } }),
};

function readBlock(block: z.infer<typeof wireBlock>): Block {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "thinking":
      return { type: "reasoning", text: block.thinking, signature: block.signature };
    case "tool_use":
      return { type: "call", id: block.id, tool: block.name, input: JSON.stringify(block.input) };
    case "tool_result":
      return { type: "result", id: block.tool_use_id, text: block.content, failed: block.is_error };
    default:
      return { type: "text", text: `[${block.type}]` };
  }
}

function writeBlock(part: SignedPart, id: string): { content_block: object; deltas: object[] } {
  switch (part.type) {
    case "text":
      return {
        content_block: { type: "text", text: "" },
        deltas: halves(part.text).map((text) => ({ type: "text_delta", text })),
      };
    case "reasoning":
      return {
        content_block: { type: "thinking", thinking: "" },
        deltas: [
          ...halves(part.text).map((thinking) => ({ type: "thinking_delta", thinking })),
          { type: "signature_delta", signature: part.signature },
        ],
      };
    case "call":
      return {
        content_block: { type: "tool_use", id, name: part.tool, input: {} },
        deltas: halves(part.input).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      };
  }
}
