import { ModelError } from "../model/model.ts";
import type { Outcome } from "../session/events.ts";
import { textOf } from "../session/history.ts";
import type { Reply } from "../session/messages.ts";
import { withoutReasoning } from "../session/shorten.ts";
import type { Agent } from "./agent.ts";
import { withinTime } from "./budget.ts";
import { nextPrompt } from "./prompt.ts";
import { backOff } from "./retry.ts";

export type StepResult =
  | { readonly kind: "continue" }
  /** The history no longer fits the model's window. */
  | { readonly kind: "compact" }
  | { readonly kind: "stop"; readonly outcome: Outcome };

const SILENT_STEPS = 3;
const EMPTY = {
  remark: "Your reply was empty. Carry on with the task, or give your final report.",
  failure: "The model keeps replying with nothing.",
};
const CUT_OFF = "Your reply was cut off at the length limit. Carry on, in shorter replies.";
const OVERLONG = {
  remark: "Your reply was too long, so it was dropped and nothing was run. Carry on, with less text and fewer calls.",
  failure: "The model's replies keep running past the length limit.",
};

/** Makes one model call, retrying what is transient, and journals the whole reply or none of it. */
export async function step(agent: Agent): Promise<StepResult> {
  const { conversation, model } = agent;
  const { prompt, change } = await nextPrompt(agent);
  for (let attempt = 0; ; attempt++) {
    const began = Date.now();
    try {
      const reply = await withinTime(agent, (signal) => model.reply(prompt, { signal, onDelta: conversation.stream }));
      const { remark, failure } = critique(agent, reply);
      // Together, or the next worker could take a reply that was cut off for the final report.
      await conversation.record(
        { type: "step", model: model.id, agent: agent.name, ms: Date.now() - began, prompt: change, ...reply },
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

/** What to tell the model about a reply that cannot be used as it is, or why to give up. */
function critique(agent: Agent, reply: Reply): { remark?: string; failure?: string } {
  if (reply.finish === "content-filter" || reply.parts.some((part) => part.type === "call")) return {};
  if (!isSilent(reply)) return reply.finish === "length" ? { remark: CUT_OFF } : {};
  const recent = [...stepsOf(agent), reply].slice(-SILENT_STEPS);
  const { remark, failure } = reply.finish === "length" ? OVERLONG : EMPTY;
  return recent.length === SILENT_STEPS && recent.every(isSilent) ? { failure } : { remark };
}

function stepsOf({ conversation, run }: Agent): Reply[] {
  return run.all("step").filter(({ child }) => child === conversation.child);
}

function isSilent({ parts }: Reply): boolean {
  return textOf(parts) === "" && parts.every((part) => part.type !== "call");
}

function failed(reason: string): StepResult {
  return { kind: "stop", outcome: { kind: "failed", reason } };
}
