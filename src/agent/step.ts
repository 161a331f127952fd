import { setTimeout as sleep } from "node:timers/promises";
import { ModelError, type Prompt } from "../model/model.ts";
import type { Outcome } from "../session/events.ts";
import { textOf } from "../session/history.ts";
import type { Reply } from "../session/messages.ts";
import type { Agent } from "./agent.ts";
import { OutOfTime, withinTime } from "./budget.ts";

export type StepResult =
  | { readonly kind: "continue" }
  /** The history no longer fits the model's window. */
  | { readonly kind: "compact" }
  | { readonly kind: "stop"; readonly outcome: Outcome };

const RETRIES = 5;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 5 * 60_000;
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
export async function step(agent: Agent, prompt: Prompt): Promise<StepResult> {
  const { conversation, model } = agent;
  for (let attempt = 0; ; attempt++) {
    const began = Date.now();
    try {
      const reply = await withinTime(agent, (signal) => model.reply(prompt, { signal, onDelta: conversation.stream }));
      const { remark, failure } = judge(agent, reply);
      // Together, or the next worker could take a reply that was cut off for the final report.
      await conversation.record(
        { type: "step", model: model.id, agent: agent.name, ms: Date.now() - began, ...reply },
        ...(remark ? [{ type: "message", text: remark, synthetic: true } as const] : []),
      );
      return failure ? failed(failure) : { kind: "continue" };
    } catch (error) {
      if (error instanceof OutOfTime) return { kind: "continue" };
      if (!(error instanceof ModelError)) throw error;

      const { message, retryInMs } = planRetry(error, attempt);
      await conversation.record({ type: "step.failed", error: message, retryInMs });
      if (error.kind === "overflow") return { kind: "compact" };
      if (retryInMs === undefined) return failed(`The model provider failed: ${message}`);
      if (!(await pause(agent, retryInMs))) return { kind: "continue" };
    }
  }
}

/** What to tell the model about a reply that cannot be used as it is, or why to give up. */
function judge(agent: Agent, reply: Reply): { remark?: string; failure?: string } {
  if (reply.finish === "content-filter" || reply.parts.some((part) => part.type === "call")) return {};
  if (!isSilent(reply)) return reply.finish === "length" ? { remark: CUT_OFF } : {};
  const recent = [...stepsOf(agent), reply].slice(-SILENT_STEPS);
  const { remark, failure } = reply.finish === "length" ? OVERLONG : EMPTY;
  return recent.length === SILENT_STEPS && recent.every(isSilent) ? { failure } : { remark };
}

/** The failure, if a content filter stopped the agent's last reply. Read from the journal, it outlasts a crash. */
export function filtered({ conversation, run }: Agent): Outcome | undefined {
  const last = run.entries.findLast((entry) => entry.type === "step" && entry.child === conversation.child);
  const stopped = conversation.history.steps > 0 && last?.type === "step" && last.finish === "content-filter";
  return stopped ? { kind: "failed", reason: "The provider's content filter stopped the model." } : undefined;
}

function stepsOf({ conversation, run }: Agent): Reply[] {
  return run.all("step").filter(({ child }) => child === conversation.child);
}

function isSilent({ parts }: Reply): boolean {
  return textOf(parts) === "" && parts.every((part) => part.type !== "call");
}

export function planRetry(
  { kind, message, retryAfterMs }: ModelError,
  attempt: number,
): { message: string; retryInMs?: number } {
  if (kind !== "transient") return { message };
  // An attempt before the time that the provider named would only be refused again.
  if (retryAfterMs !== undefined && retryAfterMs > LONGEST_RETRY_AFTER_MS) {
    return {
      message: `${message} It asks for a wait of ${Math.ceil(retryAfterMs / 60_000)} minutes. Try again after that.`,
    };
  }
  if (attempt >= RETRIES) return { message };
  const backoff = Math.min(2_000 * 2 ** attempt * (1 + Math.random() / 4), LONGEST_BACKOFF_MS);
  return { message, retryInMs: Math.ceil(retryAfterMs ?? backoff) };
}

/** Resolves to false when the run's time ran out first. */
export async function pause(agent: Agent, ms: number): Promise<boolean> {
  try {
    return await withinTime(agent, (signal) => sleep(ms, true, { signal }));
  } catch (error) {
    if (error instanceof OutOfTime) return false;
    throw error;
  }
}

function failed(reason: string): StepResult {
  return { kind: "stop", outcome: { kind: "failed", reason } };
}
