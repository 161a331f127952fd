import type { Move, Shelf } from "../../src/git/types.ts";
import type { Log } from "../../src/run/ports.ts";
import { oneAtATime } from "../../src/session/turns.ts";
import type { Pace } from "./pace.ts";
import { retry } from "./retry.ts";

export const SESSION_REFS = "refs/agent/sessions/";

export function refOf(thread: number): string {
  return `${SESSION_REFS}${thread}`;
}

interface Parts {
  readonly shelf: Shelf;
  readonly pace: Pace;
  readonly log: Log;
  /** Aborts when the job is cancelled, which leaves no time for a second attempt. */
  readonly signal: AbortSignal;
  /** Each of the session's threads, with where its ref was last seen. */
  readonly tips: ReadonlyMap<number, string | undefined>;
  /** Makes a parcel of the session as it is now. */
  snapshot(threads: readonly number[], held: boolean): Promise<string>;
}

/** The lease. A session's refs move together, and only from where their holder left them. */
export class Hold {
  /** Whether another job is known to have the session. */
  taken = false;
  readonly #parts: Parts;
  readonly #lost = new AbortController();
  #tips: ReadonlyMap<number, string | undefined>;
  /** The pushes since the last known result. Any of them may have arrived, or may yet. */
  readonly #uncertain = new Set<string | undefined>();
  readonly #inTurn = oneAtATime();
  #queued: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #soon = false;
  #savedAt = performance.now();
  #released = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tips = parts.tips;
  }

  /** Aborts once another job has the session, or may have it. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  get threads(): number[] {
    return [...this.#tips.keys()];
  }

  check(): void {
    this.lost.throwIfAborted();
    if (this.#released) throw new Error("This job has released the session, and can no longer write to it.");
  }

  /** The first save takes the lease. Those that wait for the same push share the next. */
  save(): Promise<void> {
    this.#queued ??= this.#inTurn(async () => {
      this.#queued = undefined;
      this.check();
      await this.#store(this.threads, true);
    });
    return this.#queued;
  }

  saveSoon(): void {
    if (!this.#soon) this.#saveIn(this.#parts.pace.coalesceMs);
    this.#soon = true;
  }

  /** Resolves to false when the thread has another session, which it keeps. */
  join(thread: number): Promise<boolean> {
    return this.#inTurn(async () => {
      this.check();
      if (!this.#tips.has(thread)) await this.#store([...this.threads, thread], true);
      return this.#tips.has(thread);
    });
  }

  /** Ends the heartbeat, and writes nothing more. */
  abandon(): void {
    this.#released = true;
    clearTimeout(this.#timer);
  }

  /** Saves for the last time, and removes the refs of all but these threads. */
  async release(threads: readonly number[]): Promise<void> {
    this.abandon();
    await this.#inTurn(async () => {
      if (!this.lost.aborted) await this.#store(threads, false);
    });
  }

  #saveIn(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#released || this.lost.aborted) return;
    this.#timer = setTimeout(() => {
      this.save().catch(
        (error) => this.#released || this.#parts.log.warn({ err: error }, "Could not save the session"),
      );
    }, ms).unref();
  }

  async #store(threads: readonly number[], held: boolean): Promise<void> {
    if (threads.length === 0 && this.#tips.size === 0) return;
    const { pace, log, signal } = this.#parts;
    clearTimeout(this.#timer);
    this.#soon = false;
    try {
      const patience = { retryMs: pace.retryMs, log, signal: AbortSignal.any([signal, this.lost]) };
      await retry(patience, () => this.#push(threads, held));
      this.#savedAt = performance.now();
    } catch (error) {
      if (performance.now() - this.#savedAt > pace.staleMs) this.#lost.abort(error);
      throw error;
    } finally {
      if (!this.#soon) this.#saveIn(pace.heartbeatMs);
    }
  }

  async #push(threads: readonly number[], held: boolean): Promise<void> {
    const { shelf, snapshot } = this.#parts;
    const parcel = threads.length > 0 ? await snapshot(threads, held) : undefined;
    const all = [...new Set([...this.#tips.keys(), ...threads])];
    const moves = all.map(
      (thread): Move => ({
        ref: refOf(thread),
        from: this.#tips.get(thread),
        to: threads.includes(thread) ? parcel : undefined,
      }),
    );
    const wanted = moves.filter(({ from, to }) => from !== to);
    this.#uncertain.add(parcel);
    const result = wanted.length > 0 ? await shelf.swap(wanted) : ({ kind: "pushed" } as const);
    if (result.kind === "pushed") {
      this.#tips = new Map(threads.map((thread) => [thread, parcel]));
      this.#uncertain.clear();
      return;
    }

    this.#uncertain.delete(parcel);
    const tips = new Map<number, string | undefined>();
    const taken = new Set<number>();
    for (const thread of all) {
      const tip = await shelf.fetch(refOf(thread));
      const ours = tip === this.#tips.get(thread) || (tip ? this.#uncertain.has(tip) : !threads.includes(thread));
      if (!ours && this.#tips.has(thread)) return this.#lose(held);
      if (!ours) taken.add(thread);
      else if (tip || this.#tips.has(thread)) tips.set(thread, tip);
    }
    const unmoved = taken.size === 0 && all.every((thread) => tips.get(thread) === this.#tips.get(thread));
    if (unmoved) {
      const reason = result.kind === "refused" ? result.reason : "the ref was busy";
      throw new Error(
        `GitHub refused to store the session in ${wanted.map(({ ref }) => ref).join(", ")}: ${reason}\nCheck that the job has \`contents: write\`.`,
      );
    }
    this.#tips = tips;
    return this.#push(
      threads.filter((thread) => !taken.has(thread)),
      held,
    );
  }

  /** A release that arrived unheard may have let the next job in, and then there is nothing left to do. */
  #lose(held: boolean): void {
    this.taken = true;
    this.#lost.abort(new Error("Another job has taken over this session."));
    if (held) throw this.lost.reason;
  }
}
