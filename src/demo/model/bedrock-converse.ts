import { EventStreamCodec } from "@smithy/eventstream-codec";
import { z } from "zod";
import { bearerKey, type Dialect, filledText, halves, objectSchema, toolName } from "./dialect.ts";
import { describeRequest } from "./request.ts";
import { type Block, readBinding, readTurns, type SignedPart, signed } from "./turns.ts";

const toolUseId = z.string().regex(/^[\w-]{1,64}$/);
const systemBlock = z.strictObject({ text: filledText, cachePoint: z.object({ type: z.literal("default") }) });
const wireBlock = systemBlock
  .extend({
    image: z.object({}),
    document: z.object({}),
    reasoningContent: z.object({ reasoningText: z.object({ text: z.string(), signature: z.string() }) }),
    toolUse: z.object({ toolUseId, name: toolName, input: z.looseObject({}) }),
    toolResult: z.object({
      toolUseId,
      content: z.array(z.object({ text: z.string() })),
      status: z.string().optional(),
    }),
  })
  .partial();
const wireTool = z.object({ toolSpec: z.object({ name: toolName, inputSchema: z.object({ json: objectSchema }) }) });
const wireRequest = z.object({
  system: z.array(systemBlock.partial()).default([]),
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.array(wireBlock).min(1) })).min(1),
  toolConfig: z.object({ tools: z.array(wireTool).min(1) }).optional(),
});

/** Bedrock's ConverseStream, with Claude behind it. */
export const bedrockConverse: Dialect = {
  path: /^\/model\/[^/]+\/converse-stream$/,
  streamType: "application/vnd.amazon.eventstream",
  access: (origin, key) => ({
    model: "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    env: {
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: origin,
      AWS_BEARER_TOKEN_BEDROCK: key,
      AWS_REGION: "us-east-1",
      AWS_EC2_METADATA_DISABLED: "true",
    },
  }),
  key: bearerKey,

  parse(body, path) {
    const { system, messages, toolConfig } = wireRequest.parse(body);
    const blocks = messages.flatMap(({ content }) => content);
    if (!toolConfig && blocks.some((block) => block.toolUse || block.toolResult)) {
      throw new Error("The toolConfig field must be defined when using toolUse and toolResult content blocks.");
    }
    if (messages.some(({ role }, index) => role !== (index % 2 === 0 ? "user" : "assistant"))) {
      throw new Error("A conversation must start with a user message, and its roles must alternate.");
    }
    const turns = messages.map(({ role, content }) => ({ role, blocks: content.flatMap(readBlock) }));
    return describeRequest(body, {
      model: decodeURIComponent(path.split("/")[2] ?? ""),
      toolNames: toolConfig?.tools.map(({ toolSpec }) => toolSpec.name) ?? [],
      binding: readBinding([system.flatMap(({ text }) => text ?? []), body.toolConfig], turns),
      messages: [
        ...system.flatMap(({ text }) => (text ? [{ role: "system" as const, text, calls: [] }] : [])),
        ...readTurns(turns, { cacheMarks: [...system, ...blocks].filter((block) => block.cachePoint).length }),
      ],
    });
  },

  frames: ({ request, serial, parts, cut, usage: { input, output } }) => [
    frame("messageStart", { role: "assistant" }),
    ...signed(parts, request.binding).flatMap((part, contentBlockIndex) => {
      const toolUse = part.type === "call" && { toolUseId: `tooluse_${serial}_${contentBlockIndex}`, name: part.tool };
      return [
        ...(toolUse ? [frame("contentBlockStart", { contentBlockIndex, start: { toolUse } })] : []),
        ...toDeltas(part).map((delta) => frame("contentBlockDelta", { contentBlockIndex, delta })),
        frame("contentBlockStop", { contentBlockIndex }),
      ];
    }),
    frame("messageStop", {
      stopReason: cut ? "max_tokens" : parts.some(({ type }) => type === "call") ? "tool_use" : "end_turn",
    }),
    frame("metadata", { usage: { inputTokens: input, outputTokens: output, totalTokens: input + output } }),
  ],

  overflow: { message: "Input is too long for requested model." },
  errorBody: ({ message }) => ({ message }),
};

function readBlock(block: z.infer<typeof wireBlock>): Block[] {
  const { text, reasoningContent, toolUse, toolResult } = block;
  if (block.cachePoint) return [];
  if (reasoningContent) return [{ type: "reasoning", ...reasoningContent.reasoningText }];
  if (toolUse) {
    return [{ type: "call", id: toolUse.toolUseId, tool: toolUse.name, input: JSON.stringify(toolUse.input) }];
  }
  if (toolResult) {
    const output = toolResult.content.map((part) => part.text).join("\n");
    return [{ type: "result", id: toolResult.toolUseId, text: output, failed: toolResult.status === "error" }];
  }
  return [{ type: "text", text: text ?? `[${Object.keys(block)}]` }];
}

function toDeltas(part: SignedPart): object[] {
  switch (part.type) {
    case "text":
      return halves(part.text).map((text) => ({ text }));
    case "reasoning":
      return [
        ...halves(part.text).map((text) => ({ reasoningContent: { text } })),
        { reasoningContent: { signature: part.signature } },
      ];
    case "call":
      return halves(part.input).map((input) => ({ toolUse: { input } }));
  }
}

function frame(type: string, payload: object): Uint8Array {
  const codec = new EventStreamCodec(
    (bytes) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  );
  return codec.encode({
    headers: {
      ":message-type": { type: "string", value: "event" },
      ":event-type": { type: "string", value: type },
      ":content-type": { type: "string", value: "application/json" },
    },
    body: Buffer.from(JSON.stringify(payload)),
  });
}
