import { setTimeout as sleep } from "node:timers/promises";
import { ModelError } from "../model/model.ts";
import type { Agent } from "./agent.ts";
import { OutOfTime, withinTime } from "./budget.ts";

/** Why a model call is not made again. */
export type GivenUp =
  | { readonly kind: "overflow" }
  | { readonly kind: "out-of-budget" }
  | { readonly kind: "failed"; readonly reason: string };

const RETRIES = 9;
/** So many pauses are as short as the provider likes. The others alone last two minutes. */
const TRUSTED_RETRIES = 5;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 5 * 60_000;

/** Journals a failed model call and waits until it may be made again, or resolves to the reason not to. */
export async function backOff(agent: Agent, error: unknown, attempt: number): Promise<GivenUp | undefined> {
  if (error instanceof OutOfTime) return { kind: "out-of-budget" };
  if (!(error instanceof ModelError)) throw error;

  const { message, retryInMs } = planRetry(error, attempt);
  await agent.conversation.record({ type: "step.failed", error: message, retryInMs });
  if (error.kind === "overflow") return { kind: "overflow" };
  if (retryInMs === undefined) return { kind: "failed", reason: message };
  return (await pause(agent, retryInMs)) ? undefined : { kind: "out-of-budget" };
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
  // A provider that keeps promising an early end must not use the attempts up before its outage has one.
  const named = attempt < TRUSTED_RETRIES ? retryAfterMs : Math.max(retryAfterMs ?? 0, backoff);
  return { message, retryInMs: Math.ceil(named ?? backoff) };
}

/** Resolves to false when the run's time ran out first. */
async function pause(agent: Agent, ms: number): Promise<boolean> {
  try {
    return await withinTime(agent, (signal) => sleep(ms, true, { signal }));
  } catch (error) {
    if (error instanceof OutOfTime) return false;
    throw error;
  }
}
