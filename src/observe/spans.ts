import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { Entry, EventOf } from "../session/events.ts";
import { outcomeOf, verdictOf } from "../session/verdict.ts";
import { intentLabel, providerLabel, toolLabel } from "./labels.ts";
import type { Ending, Observer, Stint, StintListener } from "./watch.ts";

/** One trace for each stint. A span has names, numbers and times, and no prompt, argument, output or error text. */
export function runSpans(tracer: Tracer): Observer {
  return (stint) => new StintSpans(tracer, stint);
}

/** An entry is written when its work is over, so spans are dated back by the time that it says the work took. */
class StintSpans implements StintListener {
  readonly #tracer: Tracer;
  readonly #stint: Stint;
  readonly #root: Span;
  /** The step whose calls are under way, for the primary agent and for each subagent. */
  readonly #steps = new Map<string | undefined, Span>();

  constructor(tracer: Tracer, stint: Stint) {
    const { ids, run, resumed, began } = stint;
    this.#tracer = tracer;
    this.#stint = stint;
    this.#root = this.#start("run", undefined, began, {
      "countersign.repository": ids.repository,
      "countersign.thread": ids.thread,
      "countersign.intent": intentLabel(run),
      "countersign.resumed": resumed,
    });
  }

  entry(entry: Entry): void {
    const at = new Date(entry.at);
    switch (entry.type) {
      case "step": {
        this.#endStep(entry.child, startOf(entry));
        const caller = entry.child && this.#steps.get(this.#stint.session.children.get(entry.child)?.parent);
        const step = this.#start("step", caller || this.#root, startOf(entry), { "gen_ai.agent.name": entry.agent });
        this.#steps.set(entry.child, step);
        this.#modelCall(entry, step);
        if (entry.parts.every(({ type }) => type !== "call")) this.#endStep(entry.child, at);
        return;
      }
      case "summariser.replied":
        this.#modelCall(entry, this.#root);
        return;
      case "call.finished": {
        this.#toolCall(entry);
        const { calls } = this.#stint.session.historyOf(entry.child);
        if (calls.every(({ state }) => state === "finished")) this.#endStep(entry.child, at);
        return;
      }
      case "step.failed":
      case "ask.opened":
      case "ask.answered":
      case "history.summarised":
      case "commit.pushed":
      case "run.setback":
        this.#root.addEvent(entry.type, at);
        return;
    }
  }

  end(ending: Ending, at: Date): void {
    for (const step of this.#steps.values()) step.end(at);
    const { run } = this.#stint;
    const outcome = run.closed && outcomeOf(verdictOf(run));
    this.#root.setAttributes({ "countersign.ending": ending, "countersign.outcome": outcome });
    if (outcome === "failed") this.#root.setStatus({ code: SpanStatusCode.ERROR });
    this.#root.end(at);
  }

  #modelCall(call: Entry & EventOf<"step" | "summariser.replied">, parent: Span): void {
    const { input, output, reasoning, cacheRead, cacheWrite } = call.usage;
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": providerLabel(call.model),
      "gen_ai.request.model": call.model.slice(call.model.indexOf("/") + 1),
      "gen_ai.usage.input_tokens": input + cacheRead + cacheWrite,
      "gen_ai.usage.output_tokens": output + reasoning,
      "countersign.cost_usd": call.cost,
    };
    this.#start("model", parent, startOf(call), attributes, SpanKind.CLIENT).end(new Date(call.at));
  }

  #toolCall(call: Entry & EventOf<"call.finished">): void {
    const tool = toolLabel(this.#stint.run, call);
    const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool };
    // After a resumption, the step that made the call is in an earlier trace.
    const span = this.#start(`tool ${tool}`, this.#steps.get(call.child) ?? this.#root, startOf(call), attributes);
    if (call.status === "error") span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(call.at));
  }

  #endStep(child: string | undefined, at: Date): void {
    this.#steps.get(child)?.end(at);
    this.#steps.delete(child);
  }

  #start(name: string, parent: Span | undefined, startTime: Date, own: Attributes, kind?: SpanKind): Span {
    const { session, run } = this.#stint.ids;
    const attributes = { "countersign.session": session, "countersign.run": run, ...own };
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    return this.#tracer.startSpan(name, { startTime, attributes, kind }, context);
  }
}

function startOf({ at, ms }: { at: string; ms: number }): Date {
  return new Date(Date.parse(at) - ms);
}
