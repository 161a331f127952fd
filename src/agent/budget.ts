import type { Agent } from "./agent.ts";

/** The reason with which work is aborted when the run's time is up. */
export class OutOfTime extends Error {
  override readonly name = "OutOfTime";
}

/** Names the limit that the run has reached, if any. */
export function reachedLimit(agent: Pick<Agent, "budget" | "run">): string | undefined {
  const { budget, run } = agent;
  if (run.totals.steps >= budget.steps) return `${budget.steps} steps`;
  if (run.totals.cost >= budget.usd) return `$${budget.usd}`;
  if (run.totals.unpriced && run.totals.tokens >= budget.tokens) return `${budget.tokens} tokens`;
  if (remainingMs(agent) <= 0) return `${budget.minutes} minutes`;
  return undefined;
}

export function remainingMs({ budget, run }: Pick<Agent, "budget" | "run">): number {
  return budget.minutes * 60_000 - run.workedMs(Date.now());
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs `work` under a signal that aborts with the agent's own, or with `OutOfTime`. */
export async function withinTime<T>(
  agent: Pick<Agent, "budget" | "run" | "signal">,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  agent.signal.throwIfAborted();
  const stop = new AbortController();
  const forward = (): void => stop.abort(agent.signal.reason);
  const timeUp = (): void => stop.abort(new OutOfTime(`The budget of ${agent.budget.minutes} minutes ran out.`));
  // A timer may fire a millisecond early, when the budget would not yet count as spent.
  const timer = setTimeout(timeUp, Math.min(Math.max(remainingMs(agent), 0) + 5, LONGEST_TIMER_MS));
  agent.signal.addEventListener("abort", forward);
  try {
    return await work(stop.signal);
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    clearTimeout(timer);
    agent.signal.removeEventListener("abort", forward);
  }
}
