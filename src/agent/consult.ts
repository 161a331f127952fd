import type { Model, Prompt } from "../model/model.ts";
import { textOf } from "../session/history.ts";
import type { Agent } from "./agent.ts";
import { withinTime } from "./budget.ts";
import { backOff, type GivenUp } from "./retry.ts";

export type Consulted = { readonly kind: "written"; readonly summary: string } | GivenUp;

const EMPTY_REPLIES = 2;

/** One call of a hidden agent, retried and paid for like a step. */
export async function consult(agent: Agent, model: Model, prompt: Prompt): Promise<Consulted> {
  const { conversation } = agent;
  for (let attempt = 0, empty = 0; empty < EMPTY_REPLIES; attempt++) {
    const began = Date.now();
    try {
      const { parts, usage, cost } = await withinTime(agent, (signal) => model.reply(prompt, { signal, onDelta() {} }));
      await conversation.record({ type: "summariser.replied", model: model.id, ms: Date.now() - began, usage, cost });
      const summary = textOf(parts);
      if (summary) return { kind: "written", summary };
      empty += 1;
    } catch (error) {
      const givenUp = await backOff(agent, error, attempt);
      if (givenUp) return givenUp;
    }
  }
  return { kind: "failed", reason: `${model.id} keeps replying with nothing.` };
}
