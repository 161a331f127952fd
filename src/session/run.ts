import type { AskState } from "./ask.ts";
import { type Removal, requestWithout } from "./comments.ts";
import type { BaseMerge, Charge, Entry, EventOf, Omission, Outcome, Start } from "./events.ts";
import { totalTokens } from "./history.ts";
import { NO_THREAD, type Request } from "./request.ts";
import { isForPushing } from "./verdict.ts";

export interface Totals {
  steps: number;
  tokens: number;
  /** In US dollars, over the steps whose price is known. */
  cost: number;
  /** Whether the price of any step is unknown. */
  unpriced: boolean;
}

export interface Unsaved {
  readonly child?: string;
  readonly call: string;
  finished?: Pick<Entry & EventOf<"call.finished">, "title" | "position" | "metadata" | "interrupted">;
}

const PROGRESS: readonly Entry["type"][] = ["step", "ask.answered", "run.parked", "tree.verified", "run.ended"];

/** Whether a run has got somewhere with this, so that its failures are counted afresh. */
export function isProgress({ type }: Pick<Entry, "type">): boolean {
  return PROGRESS.includes(type);
}

/** One run, from its request to its receipt. */
export class Run {
  readonly id: string;
  /** The request that began it, then those that joined. */
  readonly requests: Request[] = [];
  /** What was asked. After `retry` this is the request that is being repeated. */
  task: Request | undefined;
  /** The commit that inherited changes were made on. */
  readonly inheritedFrom: string | undefined;
  readonly entries: Entry[] = [];
  readonly totals: Totals = { steps: 0, tokens: 0, cost: 0, unpriced: false };
  readonly checkpoints: EventOf<"checkpoint">[];
  /** The calls that could write and that no checkpoint covers yet. */
  unsaved: Unsaved[] = [];
  /** The calls that could write and were cut off, or whose sandbox was gone before a checkpoint covered them. */
  readonly interrupted = new Set<Unsaved>();
  /** The primary agent. */
  chosen: EventOf<"agent.chosen"> | undefined;
  /** Every commit that was about to be pushed. At most one of them lands. */
  readonly commits: EventOf<"commit.written">[] = [];
  /** By id, oldest first. */
  readonly asks = new Map<string, AskState>();
  /** How many times each of the budget's limits has been raised. */
  readonly extensions = { usd: 0, steps: 0, minutes: 0, tokens: 0 };
  /** By model: the size of prompt that its refusals have taught the run to keep within. */
  readonly windows = new Map<string, number>();
  /** Whether it waits, with no worker, for one of its asks to be answered. */
  parked = false;
  /** How often it has been prepared, and how often set back, since it last got anywhere. */
  stalls = { starts: 0, setbacks: 0 };
  /** How the agent finished, until it is given more to do. */
  worked: Outcome | undefined;
  gated: EventOf<"change.gated"> | undefined;
  prepared: EventOf<"run.prepared"> | undefined;
  /** Whether the model has been given the request. */
  briefed = false;
  ended: { readonly outcome: Outcome; readonly at: Date } | undefined;
  pushed: EventOf<"commit.written"> | undefined;
  pull: EventOf<"pull.opened"> | undefined;
  patch: EventOf<"patch.kept"> | undefined;
  closed: EventOf<"run.closed"> | undefined;
  /** Whether the model has been told of the publish gate's objections, in this run or in one whose changes it has. */
  #objected: boolean;
  #workedMs = 0;
  #lastAt: number;

  constructor(started: Entry & EventOf<"run.started">, previous: Run | undefined) {
    this.id = started.run;
    this.task = started.request?.intent === "retry" ? previous?.task : started.request;
    this.checkpoints = started.inherits ? [...(previous?.checkpoints ?? [])] : [];
    this.inheritedFrom = started.inherits ? (previous?.start?.commit ?? previous?.inheritedFrom) : undefined;
    this.#objected = Boolean(started.inherits && previous?.heldBack);
    this.#lastAt = Date.parse(started.at);
    if (started.request) this.requests.push(started.request);
  }

  /** Where it is answered: its request's thread or, for a workflow step without one, the issue that holds its asks. */
  get thread(): number | undefined {
    const asked = this.requests[0]?.thread;
    return asked === NO_THREAD ? (this.all("ask.posted")[0]?.comment.thread ?? asked) : asked;
  }

  /** Whether it only looks and reports, apart from the session's conversation and its changes. */
  get aside(): boolean {
    return this.task?.intent === "triage" || this.task?.intent === "review";
  }

  get start(): Start | undefined {
    return this.prepared?.start;
  }

  get merge(): BaseMerge | undefined {
    return this.checkpoints.find(({ merge }) => merge)?.merge;
  }

  /** The workspace's trees before the agent's work and after it, when they differ or a merge came before it. */
  get change(): { from: string; to: string } | undefined {
    const merged = this.checkpoints.find(({ merge }) => merge);
    const from = (merged ?? this.checkpoints[0])?.tree;
    const to = this.checkpoints.at(-1)?.tree;
    return from && to && (merged || from !== to) ? { from, to } : undefined;
  }

  /** What the change lacks, such as a folder that is too large to keep. With any of this it is not whole. */
  get leftOut(): readonly Omission[] {
    return this.checkpoints.at(-1)?.leftOut ?? [];
  }

  /** The files that the model wrote and that are no part of the change, such as ignored ones. */
  get leftBehind(): readonly Omission[] {
    return this.checkpoints.at(-1)?.leftBehind ?? [];
  }

  /** Whether it changed something that has not reached a pull request. */
  get undelivered(): boolean {
    return this.change !== undefined && (!this.pushed || (this.pushed.base !== undefined && !this.pull));
  }

  /** Whether the publish gate objects to its change. */
  get withholds(): boolean {
    return (this.gated?.withheld.length ?? 0) > 0;
  }

  /** Whether it ended with a change that was still to be mended, which the next task starts from. */
  get heldBack(): boolean {
    const outcome = this.ended?.outcome;
    const forPushing = outcome && isForPushing(outcome);
    return this.#objected && this.undelivered && (this.withholds || !forPushing);
  }

  get pendingAsks(): AskState[] {
    return [...this.asks.values()].filter(({ answer }) => !answer);
  }

  /** Time spent working. Neither the wait for an answer nor the time between two workers counts. */
  workedMs(now: number): number {
    return this.#workedMs + (this.ended || this.pendingAsks.length > 0 ? 0 : now - this.#lastAt);
  }

  /** This run's events of one type, oldest first. */
  all<Type extends Entry["type"]>(type: Type): EventOf<Type>[] {
    return this.entries.filter((entry): entry is Entry & EventOf<Type> => entry.type === type);
  }

  /** The newest step of a subagent or, without one, of the primary agent. */
  lastStep(child: string | undefined): (Entry & EventOf<"step">) | undefined {
    return this.entries.findLast(
      (entry): entry is Entry & EventOf<"step"> => entry.type === "step" && entry.child === child,
    );
  }

  /** So that neither a briefing that is still to come nor `retry` brings a deleted request back. */
  forget(removal: Removal): void {
    this.task &&= requestWithout(this.task, removal);
  }

  apply(entry: Entry): void {
    this.entries.push(entry);
    const at = Date.parse(entry.at);
    // Verifying has a clock of its own.
    const idle = entry.type === "run.prepared" || this.entries.at(-2)?.type === "run.setback";
    if (!idle && entry.type !== "tree.verified") this.#workedMs = this.workedMs(at);
    this.#lastAt = at;

    if (isProgress(entry)) this.stalls = { starts: 0, setbacks: 0 };

    switch (entry.type) {
      case "run.setback":
        // The worker that records a setback has not died.
        this.stalls = { starts: 0, setbacks: entry.until ? 0 : this.stalls.setbacks + 1 };
        return;
      case "run.prepared":
        this.stalls.starts += 1;
        this.prepared = entry;
        this.#loseUnsaved();
        this.parked = false;
        return;
      case "ask.opened":
        this.asks.set(entry.ask.id, { ask: entry.ask, openedAt: new Date(at) });
        return;
      case "ask.posted":
        this.#updateAsk(entry.ask, { comment: entry.comment });
        return;
      case "ask.answered":
        this.#updateAsk(entry.ask, { answer: entry });
        this.parked = false;
        return;
      case "ask.revoked":
        // What the publish gate let through may have rested on it.
        if (!this.pushed && !this.closed) this.gated = undefined;
        return;
      case "ask.closed":
        this.#updateAsk(entry.ask, { closed: true });
        return;
      case "budget.extended":
        this.extensions[entry.limit] += 1;
        return;
      case "run.parked":
        this.parked = this.pendingAsks.length > 0;
        return;
      case "change.gated":
        this.gated = entry.told ? undefined : entry;
        this.#objected ||= entry.told !== undefined;
        return;
      case "work.finished":
        this.worked = entry.outcome;
        return;
      case "message":
        this.worked = undefined;
        this.briefed ||= !entry.synthetic && !entry.child;
        if (entry.request && entry.request.key !== this.requests[0]?.key) this.requests.push(entry.request);
        return;
      case "agent.chosen":
        this.chosen = entry;
        return;
      case "step":
        this.totals.steps += 1;
        this.#charge(entry);
        return;
      case "summariser.replied":
        this.#charge(entry);
        return;
      case "window.learned":
        this.windows.set(entry.model, entry.tokens);
        return;
      case "call.started":
        if (entry.writes) this.unsaved.push({ child: entry.child, call: entry.call });
        return;
      case "call.finished": {
        const unsaved = this.unsaved.findLast(({ child, call }) => child === entry.child && call === entry.call);
        if (unsaved) unsaved.finished ??= entry;
        if (unsaved?.finished?.interrupted) this.interrupted.add(unsaved);
        return;
      }
      case "checkpoint":
        this.checkpoints.push(entry);
        this.gated = undefined;
        this.unsaved = this.unsaved.filter(({ finished }) => !finished || finished.position > entry.after);
        return;
      case "run.ended":
        this.ended = { outcome: entry.outcome, at: new Date(at) };
        this.#loseUnsaved();
        return;
      case "commit.written":
        this.commits.push(entry);
        return;
      case "commit.pushed":
        this.pushed = this.commits.findLast(({ commit, branch }) => commit === entry.commit && branch === entry.branch);
        return;
      case "pull.opened":
        this.pull = entry;
        return;
      case "patch.kept":
        this.patch = entry;
        return;
      case "run.closed":
        this.closed = entry;
        return;
    }
  }

  /** A run without checkpoints, such as a review, has no files to keep. */
  #loseUnsaved(): void {
    if (this.checkpoints.length > 0) for (const call of this.unsaved) this.interrupted.add(call);
  }

  #charge({ usage, cost }: Charge): void {
    this.totals.tokens += totalTokens(usage);
    this.totals.cost += cost ?? 0;
    this.totals.unpriced ||= cost === undefined;
  }

  #updateAsk(id: string, change: Partial<AskState>): void {
    const state = this.asks.get(id);
    if (state) Object.assign(state, change);
  }
}
