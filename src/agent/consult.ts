import { type Model, ModelError, type Prompt } from "../model/model.ts";
import { textOf } from "../session/history.ts";
import type { Agent } from "./agent.ts";
import { OutOfTime, withinTime } from "./budget.ts";
import { pause, planRetry } from "./step.ts";

export type Consulted =
  | { readonly kind: "written"; readonly summary: string }
  | { readonly kind: "overflow" }
  | { readonly kind: "out-of-budget" }
  | { readonly kind: "failed"; readonly reason: string };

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
      if (error instanceof OutOfTime) return { kind: "out-of-budget" };
      if (!(error instanceof ModelError)) throw error;

      const { message, retryInMs } = planRetry(error, attempt);
      await conversation.record({ type: "step.failed", error: message, retryInMs });
      if (error.kind === "overflow") return { kind: "overflow" };
      if (retryInMs === undefined) return { kind: "failed", reason: message };
      if (!(await pause(agent, retryInMs))) return { kind: "out-of-budget" };
    }
  }
  return { kind: "failed", reason: `${model.id} keeps replying with nothing.` };
}
