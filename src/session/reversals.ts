import type { Entry, EventOf, Pushed } from "./events.ts";

/** A run's change, which may have been undone and redone since. */
export interface Reversible {
  /** The run's own commit. */
  readonly original: string;
  /** The commit that last added the change or took it away. Reverting it does the opposite. */
  readonly last: Pushed;
}

/** What `undo` and `redo` can act on. Each is a stack, whose top is its end. */
export class Reversals {
  readonly undo: Reversible[] = [];
  redo: Reversible[] = [];
  /** Every commit that was about to be pushed for a request that has not succeeded. */
  written: EventOf<"reversal.written">[] = [];
  /** The last request that succeeded, whose reply may not be out yet. */
  latest: (EventOf<"reversal.done"> & { readonly target: Reversible; readonly pushed?: Pushed }) | undefined;

  /** A run has pushed its commit. */
  add(last: Pushed): void {
    this.undo.push({ original: last.commit, last });
    this.redo = [];
  }

  apply(entry: Entry): void {
    if (entry.type === "reversal.written") this.written.push(entry);
    if (entry.type !== "reversal.done") return;
    const target = this[entry.action].pop();
    const last = this.written.find(({ commit }) => commit === entry.commit);
    if (target && last) this[entry.action === "undo" ? "redo" : "undo"].push({ ...target, last });
    this.latest = target && { ...entry, target, pushed: last };
    this.written = [];
  }
}
