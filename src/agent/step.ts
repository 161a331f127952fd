import { ModelError } from "../model/model.ts";
import type { Outcome } from "../session/events.ts";
import { withoutReasoning } from "../session/shorten.ts";
import type { Agent } from "./agent.ts";
import { withinTime } from "./budget.ts";
import { interpret } from "./interpret.ts";
import { nextPrompt } from "./prompt.ts";
import { backOff } from "./retry.ts";

export type StepResult =
  | { readonly kind: "continue" }
  /** The history no longer fits the model's window. */
  | { readonly kind: "compact" }
  | { readonly kind: "stop"; readonly outcome: Outcome };

/** Makes one model call, retrying what is transient, and journals the whole reply or none of it. */
export async function step(agent: Agent): Promise<StepResult> {
  const { conversation, model } = agent;
  const { prompt, change } = await nextPrompt(agent);
  for (let attempt = 0; ; attempt++) {
    const began = Date.now();
    try {
      const given = await withinTime(agent, (signal) => model.reply(prompt, { signal, onDelta: conversation.stream }));
      const { reply, refused = [], remark, failure } = interpret(agent, given);
      // Together, or the next worker could take a reply that was cut off for the final report, or run its calls.
      await conversation.record(
        { type: "step", model: model.id, agent: agent.name, ms: Date.now() - began, prompt: change, ...reply },
        ...refused,
        ...(remark ? [{ type: "message", text: remark, synthetic: true } as const] : []),
      );
      return failure ? failed(failure) : { kind: "continue" };
    } catch (error) {
      if (refusesReasoning(agent, error)) {
        await conversation.record({ type: "step.failed", error: error.message, retryInMs: 0, dropsReasoning: true });
        return { kind: "continue" };
      }
      const givenUp = await backOff(agent, error, attempt);
      if (givenUp?.kind === "overflow") return { kind: "compact" };
      if (givenUp?.kind === "failed") return failed(`The model provider failed: ${givenUp.reason}`);
      // The loop is about to find the budget spent.
      if (givenUp) return { kind: "continue" };
    }
  }
}

/** Once the history has none left, the same refusal ends the run. */
function refusesReasoning({ conversation: { history } }: Agent, error: unknown): error is ModelError {
  const refused = error instanceof ModelError && error.kind === "reasoning";
  return refused && history.messages.some((message) => withoutReasoning(message) !== message);
}

function failed(reason: string): StepResult {
  return { kind: "stop", outcome: { kind: "failed", reason } };
}
