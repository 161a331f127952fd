import type { Model, Prompt } from "../../src/model/model.ts";
import type { Delta, Message, Reply } from "../../src/session/messages.ts";

export const hello: Message = { role: "user", text: "Hello" };
export const bash = {
  name: "bash",
  description: "Run a command.",
  inputSchema: { type: "object", properties: { command: { type: "string" } } },
};

export async function ask(model: Model, prompt: Partial<Prompt> = {}, signal = new AbortController().signal) {
  const deltas: Delta[] = [];
  const whole = { system: ["Be brief."], messages: [hello], tools: [bash], ...prompt };
  return { ...(await model.reply(whole, { signal, onDelta: (delta) => deltas.push(delta) })), deltas };
}

/** The history after `parts`, with each call answered by `output`. */
export function historyAfter(model: string, parts: Reply["parts"], output = "a.txt"): Message[] {
  const result = { status: "completed", title: "ls", output } as const;
  const results = parts.flatMap((call): Message[] => (call.type === "call" ? [{ role: "tool", call, result }] : []));
  return [hello, { role: "assistant", model, parts }, ...results];
}
