import { z } from "zod";
import { textOf } from "../../session/history.ts";
import { parseJson } from "../../session/json.ts";
import type { Message } from "../../session/messages.ts";
import type * as Api from "./api.d.ts";

export const partsSchema: z.ZodType<Api.Part[]> = z.array(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({
      type: z.literal("tool"),
      tool: z.string(),
      callID: z.string(),
      state: z.object({ status: z.string(), input: z.unknown(), output: z.string() }).optional(),
    }),
  ]),
);

export const messagesSchema: z.ZodType<{ messages: Api.Message[] }> = z.object({
  messages: z
    .array(
      z.object({
        info: z.object({ id: z.string().optional(), role: z.enum(["user", "assistant"]) }),
        parts: partsSchema,
      }),
    )
    .min(1),
});

type Result = Extract<Message, { role: "tool" }>;

/** The history as plugins see it, where a call's result is part of the message that made the call. */
export function forPlugins(history: readonly Message[]): Api.Message[] {
  return history.flatMap((message, index): Api.Message[] => {
    if (message.role === "tool") return [];
    const text = message.role === "user" ? message.text : textOf(message.parts);
    const calls = resultsAfter(history, index).map(
      ({ call, result }): Api.Part => ({
        type: "tool",
        tool: call.tool,
        callID: call.id,
        state: { status: result.status, input: parseJson(call.input) ?? {}, output: result.output },
      }),
    );
    const parts: Api.Part[] = text ? [{ type: "text", text }, ...calls] : calls;
    return [{ info: { id: String(index), role: message.role }, parts }];
  });
}

/** Whatever a plugin did, each call that is left keeps its result, without which a provider refuses the history. */
export function fromPlugins(changed: readonly Api.Message[], history: readonly Message[]): Message[] {
  const used = new Set<number>();
  return changed.flatMap(({ info, parts }): Message[] => {
    const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    const index = Number(info.id);
    const was = used.has(index) ? undefined : history[index];
    used.add(index);
    if (info.role === "user") return [was?.role === "user" ? { ...was, text } : { role: "user", text }];
    if (was?.role !== "assistant") return [{ role: "assistant", model: "", parts: [{ type: "text", text }] }];

    const results = resultsAfter(history, index).map((message) => {
      const part = parts.find((each) => each.type === "tool" && each.callID === message.call.id);
      const output = part?.type === "tool" ? part.state?.output : undefined;
      return { ...message, result: { ...message.result, output: output ?? "[Removed by a plugin.]" } };
    });
    if (text === textOf(was.parts)) return [was, ...results];
    const only = (type: string): typeof was.parts => was.parts.filter((part) => part.type === type);
    return [{ ...was, parts: [...only("reasoning"), { type: "text", text }, ...only("call")] }, ...results];
  });
}

function resultsAfter(history: readonly Message[], index: number): Result[] {
  const results: Result[] = [];
  for (let next = history[++index]; next?.role === "tool"; next = history[++index]) results.push(next);
  return results;
}
