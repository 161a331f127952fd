import type { Ask } from "../session/ask.ts";
import { DELETED } from "../session/comments.ts";
import type { Entry, EventOf, Outcome } from "../session/events.ts";
import { abridge } from "../session/shorten.ts";
import type { VerdictKind } from "../session/verdict.ts";

const MAX_LINE_CHARS = 200;

export type RunState = "running" | "waiting" | Outcome["kind"];

export interface WaitingAsk extends Pick<Ask, "id" | "kind"> {
  /** The first line of what it is about. */
  readonly subject: string;
  readonly openedAt: string;
  /** The comment that shows it. */
  readonly url?: string;
}

/** What can be said of a run without reading its journal. */
export interface RunSummary {
  readonly run: string;
  /** That of its first entry. */
  readonly position: number;
  readonly thread: number | null;
  readonly intent: string | null;
  readonly title: string;
  /** How far the agent has got. It says nothing of the checks or the delivery, so people are shown `verdict`. */
  readonly state: RunState;
  /** Set once the run is closed. */
  readonly verdict: VerdictKind | null;
  readonly startedAt: Date;
  readonly updatedAt: Date;
  readonly endedAt: Date | null;
  readonly steps: number;
  /** In US dollars, over the steps whose price is known. */
  readonly cost: number;
  readonly unpriced: boolean;
  readonly asks: readonly WaitingAsk[];
  /** Whether the publish gate has withheld anything. */
  readonly withholds: boolean;
  /** Whether its transcript is, or may be, meant for the operator alone. */
  readonly confidential: boolean;
}

/** The newest run's summary after `entry`: the same object, unless the entry changes it. */
export function summarise(run: RunSummary | undefined, entry: Entry): RunSummary | undefined {
  if (entry.type === "run.started") return begin(entry);
  const change = run && changeBy(entry, run);
  return run && change ? { ...run, ...change, updatedAt: new Date(entry.at) } : run;
}

/** Whether neither the summary nor the day's spend needs writing for this entry. */
export function leavesAlone(run: RunSummary | undefined, entry: Entry): boolean {
  return summarise(run, entry) === run && !isCharge(entry);
}

export function isCharge(entry: Entry): entry is Entry & EventOf<"step" | "summariser.replied"> {
  return entry.type === "step" || entry.type === "summariser.replied";
}

function begin({ run, position, at, request, withheld }: Entry & EventOf<"run.started">): RunSummary {
  return {
    run,
    position,
    thread: request?.thread ?? null,
    intent: request?.intent ?? null,
    title: firstLine(request?.text ?? "") || (request?.intent ?? ""),
    state: "running",
    verdict: null,
    startedAt: new Date(at),
    updatedAt: new Date(at),
    endedAt: null,
    steps: 0,
    cost: 0,
    unpriced: false,
    asks: [],
    withholds: withheld !== undefined,
    confidential: false,
  };
}

function changeBy(entry: Entry, run: RunSummary): Partial<RunSummary> | undefined {
  const waitingFor = (asks: readonly WaitingAsk[]): Partial<RunSummary> | undefined =>
    run.endedAt ? undefined : { asks, state: asks.length > 0 ? "waiting" : "running" };
  const without = (id: string): WaitingAsk[] => run.asks.filter((ask) => ask.id !== id);

  switch (entry.type) {
    case "step":
    case "summariser.replied":
      return {
        steps: run.steps + (entry.type === "step" ? 1 : 0),
        cost: run.cost + (entry.cost ?? 0),
        unpriced: run.unpriced || entry.cost === undefined,
      };
    case "ask.opened": {
      const { id, kind, items, shown } = entry.ask;
      const subject = firstLine(items.map((item) => item.subject).join(", ") || shown.text);
      return waitingFor([...without(id), { id, kind, subject, openedAt: entry.at }]);
    }
    case "ask.posted":
      return waitingFor(run.asks.map((ask) => (ask.id === entry.ask ? { ...ask, url: entry.comment.url } : ask)));
    case "ask.answered":
    case "ask.revoked":
      return waitingFor(without(entry.ask));
    case "run.described":
      return entry.title ? { title: firstLine(entry.title) } : undefined;
    case "comment.deleted":
      // Never nothing, since the session's other runs must be looked at too.
      return { title: titlesOf(entry).includes(run.title) ? DELETED : run.title };
    case "change.gated":
      return entry.withheld.length > 0 ? { withholds: true } : undefined;
    case "run.prepared":
      return entry.transcript === "branch" ? undefined : { confidential: true };
    case "run.ended":
      return { state: entry.outcome.kind, endedAt: new Date(entry.at), asks: [] };
    case "run.closed":
      return { confidential: run.confidential && !entry.transcript };
    default:
      return undefined;
  }
}

/** Those that a run would have from this comment. */
export function titlesOf({ texts }: EventOf<"comment.deleted">): string[] {
  return texts.map(firstLine);
}

function firstLine(text: string): string {
  const [line = ""] = text.trim().split(/[\r\n]/, 1);
  return line.length > MAX_LINE_CHARS ? abridge(line, MAX_LINE_CHARS - 1) : line;
}
