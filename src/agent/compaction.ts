import type { Prompt } from "../model/model.ts";
import type { Agent } from "./agent.ts";

/** Whether the prompt is likely to overflow the model's window. */
export function isCrowded({ conversation, model }: Agent, _prompt: Prompt): boolean {
  const tokens = conversation.history.measured?.tokens ?? 0;
  return tokens > 4_000 && tokens >= (model.contextWindow ?? Number.POSITIVE_INFINITY) - model.maxOutput;
}

/** Resolves to nothing when it has made room, or to the reason why the run must fail. */
export function compact(agent: Agent, prompt: Prompt, cause: "estimate" | "overflow"): Promise<string | undefined>;
/** Resolves to whether it has made room. */
export function compact(agent: Agent): Promise<boolean>;
export async function compact({ conversation }: Agent, prompt?: Prompt): Promise<string | boolean | undefined> {
  const { messages, pruned } = conversation.history;
  const remaining = messages.filter((message) => message.role === "tool").length - pruned;
  if (remaining === 0) return prompt ? "The conversation does not fit the model's context window." : false;
  await conversation.record({ type: "history.pruned", results: pruned + Math.ceil(remaining / 2) });
  return prompt ? undefined : true;
}
