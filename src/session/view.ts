import { type AskState, type Grant, grantsOf } from "./ask.ts";
import { removalOf } from "./comments.ts";
import type { Entry, EventOf } from "./events.ts";
import { History } from "./history.ts";
import { Reversals } from "./reversals.ts";
import { Run } from "./run.ts";

export interface Child {
  readonly agent: string;
  /** The child session that started it. Absent when the primary agent did. */
  readonly parent?: string;
  readonly history: History;
}

/** What a journal says, kept up to date entry by entry. */
export class SessionView {
  /** The conversation that tasks share. */
  readonly #shared = new History();
  /** That of a run which is aside, so that a stranger's pull request never speaks to a task through it. */
  #aside: History | undefined;
  /** The subagents' sessions, by id. */
  readonly children = new Map<string, Child>();
  /** The runs that have pushed a commit, oldest first. */
  readonly #pushers: Run[] = [];
  /** The newest run, which may be over. */
  run: Run | undefined;
  /** The last one before it that was neither aside nor a compaction. */
  previous: Run | undefined;
  /** The newest run but for compactions, and those aside that nobody typed. */
  retryable: Run | undefined;
  /** The newest run that is neither aside nor a compaction. */
  #working: Run | undefined;
  /** The keys of the requests that the journal has taken in. */
  readonly handled = new Set<string>();
  /** The asks that were answered with `always`, by id. */
  readonly granting = new Map<string, AskState>();
  /** The revocations that no receipt has told of yet. */
  revoked: EventOf<"ask.revoked">[] = [];
  /** The review comments that show asks, those of earlier runs included. */
  readonly askThreads = new Set<number>();
  /** The branch that this session last made. */
  branch: string | undefined;
  /** The base that was last chosen for its work. */
  base: string | undefined;
  reversals = new Reversals();
  /** Where it came from, if it is a fork. */
  forked: EventOf<"session.forked"> | undefined;
  /** The position of the last entry. */
  position = 0;

  constructor(entries: readonly Entry[]) {
    for (const entry of entries) this.apply(entry);
  }

  /** The primary agent's conversation. */
  get history(): History {
    return this.#aside ?? this.#shared;
  }

  /** The run whose changes the next task starts from, since the publish gate held them back. */
  get kept(): Run | undefined {
    return this.#working?.heldBack ? this.#working : undefined;
  }

  /** What `always` has allowed so far. */
  get grants(): Grant[] {
    return [...this.granting.values()].flatMap(grantsOf);
  }

  /** The runs whose changes a branch has now, oldest first. A name can be used again once its branch is deleted. */
  runsOn(branch: string): Run[] {
    const runs = this.#pushers.filter(({ pushed }) => pushed?.branch === branch);
    const since = runs.slice(
      Math.max(
        0,
        runs.findLastIndex(({ pushed }) => pushed?.base),
      ),
    );
    return since.filter(({ pushed }) => this.reversals.undo.some(({ original }) => original === pushed?.commit));
  }

  historyOf(child: string | undefined): History {
    const history = child === undefined ? this.history : this.children.get(child)?.history;
    if (!history) throw new Error(`The journal names a child session, ${child}, that it never started.`);
    return history;
  }

  protected apply(entry: Entry): void {
    this.position = entry.position;
    if ("request" in entry && entry.request) this.handled.add(entry.request.key);
    if (entry.type === "run.started") {
      this.#begin(new Run(entry, entry.request?.intent === "retry" ? this.retryable : this.#working));
    }
    if (entry.type === "history.reset") this.#forget();
    if (entry.type === "session.forked") this.#part(entry);
    if (entry.type === "run.closed") [this.revoked, this.#aside] = [[], undefined];
    if (entry.type === "ask.revoked") this.#revoke(entry);
    if (entry.type === "comment.deleted") this.#erase(entry);
    if (entry.type === "task.given" && !this.children.has(entry.to)) {
      this.children.set(entry.to, { agent: entry.agent, parent: entry.child, history: new History() });
    }
    this.historyOf("child" in entry ? entry.child : undefined).apply(entry);
    this.run?.apply(entry);
    if (entry.type === "ask.posted" && entry.comment.kind === "review-comment") this.askThreads.add(entry.comment.id);
    const answered = entry.type === "ask.answered" && this.run?.asks.get(entry.ask);
    if (answered && answered.answer?.verdict === "always") this.granting.set(answered.ask.id, answered);
    if (entry.type === "run.prepared") this.base = entry.start?.base ?? this.base;
    if (entry.type === "commit.pushed" && this.run?.pushed?.base) this.branch = entry.branch;
    if (entry.type === "commit.pushed" && this.run?.pushed) {
      this.reversals.add(this.run.pushed);
      this.#pushers.push(this.run);
    }
    this.reversals.apply(entry);
  }

  #begin(run: Run): void {
    if (!this.run?.aside && this.run?.task?.intent !== "compact") this.previous = this.run;
    if (!(run.aside && run.task?.condition) && run.task?.intent !== "compact") this.retryable = run;
    if (!run.aside && run.task?.intent !== "compact") this.#working = run;
    this.run = run;
    this.#aside = run.aside ? new History() : undefined;
  }

  /** A fork keeps the conversation. The branch, the commits and the approvals stay with the original. */
  #part(event: EventOf<"session.forked">): void {
    this.forked = event;
    this.branch = this.retryable = this.#working = undefined;
    this.reversals = new Reversals();
    this.granting.clear();
    this.askThreads.clear();
  }

  #forget(): void {
    this.previous = this.run = this.retryable = this.#working = undefined;
    this.children.clear();
    this.granting.clear();
    this.revoked = [];
  }

  /** The primary agent's history hears of it like any other entry. */
  #erase(event: EventOf<"comment.deleted">): void {
    const children = [...this.children.values()].map(({ history }) => history);
    for (const history of [this.#shared, ...children]) if (history !== this.history) history.apply(event);
    for (const run of [this.run, this.retryable]) run?.forget(removalOf(event));
  }

  #revoke(event: EventOf<"ask.revoked">): void {
    for (const state of [this.run, this.previous].flatMap((run) => run?.asks.get(event.ask) ?? [])) {
      state.answer = { verdict: "withdrawn", text: event.reason };
      state.closed = undefined;
    }
    this.granting.delete(event.ask);
    this.revoked.push(event);
  }
}
