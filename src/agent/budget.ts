import type { Budget } from "../config/config.ts";
import { isApproval } from "../session/ask.ts";
import type { Agent } from "./agent.ts";
import { ask, judge } from "./ask.ts";
import type { StepResult } from "./step.ts";

type Limit = keyof Budget;
type Spender = Pick<Agent, "config" | "run">;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The reason with which work is aborted when the run's time is up. */
export class OutOfTime extends Error {
  override readonly name = "OutOfTime";
}

/** Makes a model call, unless a limit is reached and nobody raises it. All of a run's agents share the one budget. */
export async function withinBudget(agent: Agent, call: () => Promise<StepResult>): Promise<StepResult> {
  const { shared } = agent;
  for (;;) {
    const outcome = await agent.cutOff?.();
    if (outcome) return { kind: "stop", outcome };
    const limit = reachedLimit(agent);
    if (!limit) break;
    shared.extending ??= extend(agent, limit).finally(() => {
      shared.extending = undefined;
    });
    if (await shared.extending) continue;
    return { kind: "stop", outcome: { kind: "out-of-budget", limit: amount(limit, allowance(agent, limit)) } };
  }
  shared.stepping += 1;
  try {
    return await call();
  } finally {
    shared.stepping -= 1;
  }
}

export function remainingMs(agent: Spender): number {
  return allowance(agent, "minutes") * 60_000 - agent.run.workedMs(Date.now());
}

/** Runs `work` under a signal that aborts with the agent's own, or with `OutOfTime`. */
export async function withinTime<T>(
  agent: Spender & Pick<Agent, "signal">,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  agent.signal.throwIfAborted();
  const stop = new AbortController();
  const forward = (): void => stop.abort(agent.signal.reason);
  let timer: NodeJS.Timeout | undefined;
  // The run's clock stands still while an ask waits, so the time left is looked at again whenever the timer fires.
  const check = (): void => {
    const left = remainingMs(agent);
    if (left > 0) timer = setTimeout(check, Math.min(Math.max(left, 100), LONGEST_TIMER_MS));
    else stop.abort(new OutOfTime("The run's time budget ran out."));
  };
  check();
  agent.signal.addEventListener("abort", forward);
  try {
    stop.signal.throwIfAborted();
    return await work(stop.signal);
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    clearTimeout(timer);
    agent.signal.removeEventListener("abort", forward);
  }
}

export function reachedLimit(agent: Agent): Limit | undefined {
  const { totals } = agent.run;
  if (totals.steps + agent.shared.stepping >= allowance(agent, "steps")) return "steps";
  if (totals.cost >= allowance(agent, "usd")) return "usd";
  if (totals.unpriced && totals.tokens >= allowance(agent, "tokens")) return "tokens";
  return remainingMs(agent) <= 0 ? "minutes" : undefined;
}

/** Each extension adds the configured amount again, up to the operator's limit. */
function allowance({ config, run }: Spender, limit: Limit, further = 0): number {
  const wanted = config.budget[limit] * (1 + run.extensions[limit] + further);
  return Math.min(wanted, config.limits.budget[limit] ?? wanted);
}

async function extend(agent: Agent, limit: Limit): Promise<boolean> {
  const granted = await mayExtend(agent, limit);
  if (granted) await agent.session.record({ type: "budget.extended", limit });
  return granted;
}

async function mayExtend(agent: Agent, limit: Limit): Promise<boolean> {
  const [now, next] = [allowance(agent, limit), allowance(agent, limit, 1)];
  // No `always` is offered: it would be a blank cheque.
  const need = { permission: "budget", subject: limit };
  const { action } = judge(agent, need);
  if (next <= now || action === "deny") return false;
  if (action === "allow") return true;

  const text = `The run has reached its limit of ${amount(limit, now)}. Approving raises it to ${amount(limit, next)}.`;
  const shown = { form: "statement", text } as const;
  return isApproval(await ask(agent, { occasion: `budget ${limit}`, kind: "budget", needs: [need], shown }));
}

function amount(limit: Limit, value: number): string {
  const figure = value.toLocaleString("en", { maximumFractionDigits: 6 });
  return limit === "usd" ? `$${figure}` : `${figure} ${limit}`;
}
