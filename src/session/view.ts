import { type Grant, grantsOf } from "./ask.ts";
import type { Entry } from "./events.ts";
import { History } from "./history.ts";
import { Run } from "./run.ts";

/** What a journal says, kept up to date entry by entry. */
export class SessionView {
  readonly history = new History();
  /** The newest run, which may be over. */
  run: Run | undefined;
  /** The one before it. */
  previous: Run | undefined;
  /** The keys of the requests that the journal has taken in. */
  readonly handled = new Set<string>();
  /** What `always` has allowed so far. */
  grants: Grant[] = [];
  /** The review comments that show asks, those of earlier runs included. */
  readonly askThreads = new Set<number>();
  /** The branch that this session last made. */
  branch: string | undefined;
  /** The position of the last entry. */
  position = 0;

  constructor(entries: readonly Entry[]) {
    for (const entry of entries) this.apply(entry);
  }

  protected apply(entry: Entry): void {
    this.position = entry.position;
    if ("request" in entry && entry.request) this.handled.add(entry.request.key);
    if (entry.type === "run.started") [this.previous, this.run] = [this.run, new Run(entry, this.run)];
    if (entry.type === "history.reset") [this.previous, this.run, this.grants] = [undefined, undefined, []];
    this.history.apply(entry);
    this.run?.apply(entry);
    if (entry.type === "ask.posted" && entry.comment.kind === "review-comment") this.askThreads.add(entry.comment.id);
    const answered = entry.type === "ask.answered" && this.run?.asks.get(entry.ask);
    if (answered) this.grants.push(...grantsOf(answered));
    if (entry.type === "commit.pushed" && this.run?.pushed?.base) this.branch = entry.branch;
  }
}
