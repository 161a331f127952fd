import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import type { Entry, EventOf } from "../session/events.ts";
import type { Run } from "../session/run.ts";
import { outcomeOf, verdictOf } from "../session/verdict.ts";
import { intentLabel, providerLabel, toolLabel } from "./labels.ts";
import type { Observer } from "./watch.ts";

const CALL_SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
const RUN_SECONDS = [5, 15, 30, 60, 120, 300, 600, 1200, 2700, 7200];
const WAIT_SECONDS = [10, 30, 120, 600, 3600, 4 * 3600, 86_400, 3 * 86_400, 7 * 86_400];
const TOKEN_KINDS = {
  input: "input",
  output: "output",
  reasoning: "reasoning",
  cacheRead: "cache_read",
  cacheWrite: "cache_write",
} as const;

/** Counts what this process journals. */
export function runMetrics(registry: Registry): Observer {
  const named = (name: string, help: string, labelNames: string[] = []) => ({
    name: `countersign_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (name: string, help: string, labels?: string[]): Counter => new Counter(named(name, help, labels));
  const histogram = (name: string, help: string, labels: string[], buckets: number[]): Histogram =>
    new Histogram({ ...named(name, help, labels), buckets });

  const active = new Gauge(named("runs_active", "Runs that this process is working on"));
  const started = counter("runs_started_total", "Runs started", ["intent"]);
  const ended = counter("runs_ended_total", "Runs ended", ["intent", "outcome"]);
  const verdicts = counter("verdicts_total", "Runs ended, by the verdict that people were shown", ["verdict"]);
  const parked = counter("runs_parked_total", "Times that a run gave up its worker to wait for an answer");
  const setbacks = counter("run_setbacks_total", "Failures outside the agent's work, such as GitHub's");
  const runTime = histogram("run_seconds", "A run's working time, without its waits", ["intent"], RUN_SECONDS);
  const steps = counter("steps_total", "Steps of agents and subagents");
  const modelTime = histogram("model_seconds", "Model calls that gave a reply", ["provider"], CALL_SECONDS);
  const modelFailures = counter("model_failures_total", "Model calls that failed, retried or not");
  const tokens = counter("tokens_total", "Tokens", ["provider", "kind"]);
  const cost = counter("cost_usd_total", "US dollars, over the calls whose price is known", ["provider"]);
  const unpriced = counter("unpriced_calls_total", "Model calls whose price is unknown", ["provider"]);
  const toolTime = histogram("tool_seconds", "Tool calls", ["tool", "status"], CALL_SECONDS);
  const denials = counter("denials_total", "Tool calls that were denied");
  const asks = counter("asks_total", "Asks opened", ["kind"]);
  const askWait = histogram("ask_wait_seconds", "From an ask to its answer", ["kind", "verdict"], WAIT_SECONDS);
  const compactions = counter("compactions_total", "Times that a history was shortened", ["method"]);

  function charge(call: EventOf<"step" | "summariser.replied">): void {
    const provider = providerLabel(call.model);
    modelTime.observe({ provider }, call.ms / 1000);
    for (const [key, kind] of Object.entries(TOKEN_KINDS)) {
      tokens.inc({ provider, kind }, Math.max(0, call.usage[key as keyof typeof TOKEN_KINDS]));
    }
    if (call.cost === undefined) unpriced.inc({ provider });
    else cost.inc({ provider }, call.cost);
  }

  function count(entry: Entry, run: Run): void {
    switch (entry.type) {
      case "run.started":
        started.inc({ intent: intentLabel(run) });
        return;
      case "run.ended":
        runTime.observe({ intent: intentLabel(run) }, run.workedMs(Date.parse(entry.at)) / 1000);
        return;
      case "run.closed": {
        const verdict = verdictOf(run);
        ended.inc({ intent: intentLabel(run), outcome: outcomeOf(verdict) });
        verdicts.inc({ verdict: verdict.kind });
        return;
      }
      case "run.parked":
        parked.inc();
        return;
      case "run.setback":
        setbacks.inc();
        return;
      case "step":
        steps.inc();
        charge(entry);
        return;
      case "summariser.replied":
        charge(entry);
        return;
      case "step.failed":
        modelFailures.inc();
        return;
      case "call.finished":
        toolTime.observe({ tool: toolLabel(run, entry), status: entry.status }, entry.ms / 1000);
        return;
      case "call.denied":
        denials.inc();
        return;
      case "ask.opened":
        asks.inc({ kind: entry.ask.kind });
        return;
      case "ask.answered": {
        const state = run.asks.get(entry.ask);
        if (!state) return;
        // It may have been opened by another machine's clock.
        const waitedMs = Math.max(0, Date.parse(entry.at) - state.openedAt.getTime());
        askWait.observe({ kind: state.ask.kind, verdict: entry.verdict }, waitedMs / 1000);
        return;
      }
      case "history.pruned":
      case "history.cut":
      case "history.stripped":
      case "history.summarised":
        compactions.inc({ method: entry.type.replace("history.", "") });
        return;
    }
  }

  return ({ run }) => {
    active.inc();
    return { entry: (entry) => count(entry, run), end: () => active.dec() };
  };
}
