import { z } from "zod";
import { chatCompletions } from "./chat-completions.ts";
import { bearerKey, type Dialect, halves, namedEvent, objectSchema, sign, toolName } from "./dialect.ts";
import { describeRequest, type RequestMessage } from "./request.ts";
import type { ReplyPart } from "./steps.ts";

const call_id = z.string().min(1).max(64);
const wireItem = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("message").optional(),
    role: z.enum(["system", "developer", "user", "assistant"]),
    content: z.union([z.string(), z.array(z.object({ type: z.string(), text: z.string().optional() })).min(1)]),
  }),
  z.object({ type: z.literal("function_call"), call_id, name: toolName, arguments: z.string() }),
  z.object({ type: z.literal("function_call_output"), call_id, output: z.string() }),
  z.object({ type: z.literal("reasoning"), id: z.string(), encrypted_content: z.string().nullish() }),
  z.object({ type: z.literal("item_reference"), id: z.string() }),
]);
const wireRequest = z.object({
  model: z.string().min(1),
  stream: z.literal(true),
  input: z.array(wireItem).min(1),
  tools: z.array(z.object({ name: toolName, parameters: objectSchema })).default([]),
});
const wantsSealed = z.object({
  include: z.array(z.string()).refine((names) => names.includes("reasoning.encrypted_content")),
});

/** OpenAI's streaming Responses API, as an organisation that has nothing stored sees it. */
export const responses: Dialect = {
  path: /^\/v1\/responses$/,
  streamType: "text/event-stream",
  access: (origin, key) => ({ ...chatCompletions.access(origin, key), model: "openai/gpt-5" }),
  key: bearerKey,

  parse(body) {
    const { model, input, tools } = wireRequest.parse(body);
    const messages: RequestMessage[] = [];
    for (const message of input.flatMap(readItem)) {
      const last = messages.at(-1);
      if (message.role === "assistant" && last?.role === "assistant") {
        messages.splice(-1, 1, { ...last, text: last.text + message.text, calls: [...last.calls, ...message.calls] });
      } else messages.push(message);
    }
    return describeRequest(body, { model, messages, toolNames: tools.map(({ name }) => name) });
  },

  frames({ request, serial, parts, usage, cut }) {
    const sealed = wantsSealed.safeParse(request.body).success;
    return [
      { type: "response.created", response: { id: `resp_${serial}`, created_at: 0, model: request.model } },
      ...parts.flatMap((part, output_index) => {
        const id = `item_${serial}_${output_index}`;
        const { item, whole, deltaType } = writeItem(part, id, sealed);
        const place = { item_id: id, output_index, content_index: 0, summary_index: 0 };
        return [
          { type: "response.output_item.added", output_index, item: { id, ...item } },
          ...halves(part.type === "call" ? part.input : part.text).map((delta) => ({
            type: `response.${deltaType}.delta`,
            ...place,
            delta,
          })),
          { type: "response.output_item.done", output_index, item: { id, ...item, ...whole, status: "completed" } },
        ];
      }),
      {
        type: cut ? "response.incomplete" : "response.completed",
        response: {
          incomplete_details: cut && { reason: "max_output_tokens" },
          usage: { input_tokens: usage.input, output_tokens: usage.output },
        },
      },
    ].map(namedEvent);
  },

  overflow: { message: "Your input exceeds the context window of this model.", code: "context_length_exceeded" },
  errorBody: chatCompletions.errorBody,
};

function readItem(item: z.infer<typeof wireItem>): RequestMessage[] {
  switch (item.type) {
    case "function_call":
      return [{ role: "assistant", text: "", calls: [{ id: item.call_id, tool: item.name, input: item.arguments }] }];
    case "function_call_output":
      return [{ role: "tool", text: item.output, calls: [], answers: item.call_id }];
    case "reasoning":
      if (!item.encrypted_content) throw notStored(item.id);
      if (item.encrypted_content !== sign(item.id)) throw new Error("The encrypted content could not be verified.");
      return [];
    case "item_reference":
      throw notStored(item.id);
    default: {
      const { role, content } = item;
      const text = Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`).join("\n") : content;
      return [{ role: role === "developer" ? "system" : role, text, calls: [] }];
    }
  }
}

function notStored(id: string): Error {
  return new Error(`Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`);
}

function writeItem(part: ReplyPart, id: string, sealed: boolean): { item: object; whole: object; deltaType: string } {
  switch (part.type) {
    case "text":
      return {
        item: { type: "message", role: "assistant" },
        whole: { content: [{ type: "output_text", text: part.text }] },
        deltaType: "output_text",
      };
    case "reasoning":
      return {
        item: { type: "reasoning" },
        whole: { encrypted_content: sealed ? sign(id) : null },
        deltaType: "reasoning_summary_text",
      };
    case "call":
      return {
        item: { type: "function_call", call_id: `call_${id}`, name: part.tool, arguments: "" },
        whole: { arguments: part.input },
        deltaType: "function_call_arguments",
      };
  }
}
