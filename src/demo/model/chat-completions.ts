import { z } from "zod";
import { bearerKey, type Dialect, halves, objectSchema, toolName } from "./dialect.ts";
import { describeRequest, type RequestMessage } from "./request.ts";
import type { ReplyPart } from "./steps.ts";

const content = z.union([z.string(), z.array(z.object({ type: z.string(), text: z.string().optional() }))]);
const toolCall = z.object({
  id: z.string().min(1).max(40),
  function: z.object({ name: toolName, arguments: z.string() }),
});
const wireMessage = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "user"]), content }),
  z.object({
    role: z.literal("assistant"),
    content: content.nullish(),
    tool_calls: z.array(toolCall).min(1).optional(),
  }),
  z.object({ role: z.literal("tool"), content, tool_call_id: z.string() }),
]);
const wireTool = z.object({
  function: z.object({ name: toolName, parameters: objectSchema }),
});
const wireRequest = z.object({
  model: z.string().min(1),
  stream: z.literal(true),
  messages: z.array(wireMessage).min(1),
  tools: z.array(wireTool).min(1).optional(),
});
const wantsUsage = z.object({ stream_options: z.object({ include_usage: z.literal(true) }) });

/** OpenAI's streaming Chat Completions. */
export const chatCompletions: Dialect = {
  path: /^\/v1\/chat\/completions$/,
  streamType: "text/event-stream",
  access: (origin, key) => ({
    model: "openai-compatible/scripted",
    env: { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: key },
  }),
  key: bearerKey,

  parse(body) {
    const { model, messages, tools = [] } = wireRequest.parse(body);
    const toolNames = tools.map((tool) => tool.function.name);
    return describeRequest(body, { model, messages: messages.map(readMessage), toolNames });
  },

  frames({ request, serial, parts, usage, cut }) {
    let calls = 0;
    const deltas = parts.flatMap((part) => toDeltas(part, serial, part.type === "call" ? calls++ : 0));
    const chunks: object[] = [
      ...[{ role: "assistant" }, ...deltas].map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: cut ? "length" : calls > 0 ? "tool_calls" : "stop" }] },
    ];
    if (wantsUsage.safeParse(request.body).success) {
      const { input, output } = usage;
      chunks.push({
        choices: [],
        usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
      });
    }
    const envelope = { id: `chatcmpl-${serial}`, object: "chat.completion.chunk", created: 0, model: request.model };
    const events = chunks.map((chunk) => JSON.stringify({ ...envelope, ...chunk }));
    return [...events, "[DONE]"].map((data) => `data: ${data}\n\n`);
  },

  overflow: { message: "The messages exceed this model's maximum context length.", code: "context_length_exceeded" },
  errorBody: ({ status, message, code }) => ({
    error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code: code ?? null },
  }),
};

function readMessage(message: z.infer<typeof wireMessage>): RequestMessage {
  const { role, content } = message;
  const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
  return {
    role,
    text: Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`).join("\n") : (content ?? ""),
    calls: calls.map((call) => ({ id: call.id, tool: call.function.name, input: call.function.arguments })),
    answers: message.role === "tool" ? message.tool_call_id : undefined,
  };
}

function toDeltas(part: ReplyPart, serial: number, index: number): object[] {
  switch (part.type) {
    case "text":
      return halves(part.text).map((text) => ({ content: text }));
    case "reasoning":
      return halves(part.text).map((text) => ({ reasoning_content: text }));
    case "call":
      return [
        { id: `call_${serial}_${index}`, type: "function", function: { name: part.tool, arguments: "" } },
        ...halves(part.input).map((piece) => ({ function: { arguments: piece } })),
      ].map((call) => ({ tool_calls: [{ index, ...call }] }));
  }
}
