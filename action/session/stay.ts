import { setTimeout as sleep } from "node:timers/promises";
import type { Feed } from "../../src/github/types.ts";
import type { Lease, Sessions } from "../../src/run/ports.ts";
import type { Request } from "../../src/session/request.ts";
import { isProgress } from "../../src/session/run.ts";
import type { Visit } from "../ports.ts";
import { Hold } from "./hold.ts";
import { ThreadInbox } from "./inbox.ts";
import { HeldJournal } from "./journal.ts";
import type { Pace } from "./pace.ts";
import { retry } from "./retry.ts";
import type { Found } from "./turn.ts";
import type { Vault } from "./vault.ts";

/** One job's time with a session, from taking the lease to releasing it. */
export class Stay implements Lease {
  readonly session: string;
  readonly repository: Lease["repository"];
  readonly journal: HeldJournal;
  readonly inbox: ThreadInbox;
  readonly signal: AbortSignal;
  readonly #visit: Visit;
  readonly #pace: Pace;
  readonly #found: Found;
  readonly #hold: Hold;

  constructor(visit: Visit, parts: { vault: Vault; pace: Pace; found: Found; feed(thread: number): Feed }) {
    const { vault, pace, found, feed } = parts;
    const { session } = found.manifest;
    this.#visit = visit;
    this.#pace = pace;
    this.#found = found;
    this.#hold = new Hold({
      shelf: vault.shelf,
      pace,
      log: visit.log,
      signal: visit.signal,
      tips: found.tips,
      snapshot: async (threads, held) => {
        // Both are taken in one tick, or a request could be stored as settled without what settled it.
        const inbox = this.inbox.record;
        return vault.putManifest({ session, threads, held, inbox, ...(await this.journal.seal()) });
      },
    });
    this.session = session;
    this.repository = visit.repository;
    this.journal = new HeldJournal(vault, this.#hold, found.manifest, found.entries);
    this.inbox = new ThreadInbox(found.manifest.inbox, feed);
    this.signal = AbortSignal.any([visit.signal, this.#hold.lost]);
  }

  async follow(thread: number): Promise<void> {
    if (this.#hold.threads.includes(thread)) return;
    await this.inbox.adopt(thread);
    if (!(await this.#hold.join(thread))) this.#visit.log.warn({ thread }, "The thread keeps the session that it has");
  }

  /** Does all that there is to do. Resolves to false, having done nothing, when another job took the lease first. */
  async work(): Promise<boolean> {
    const hold = this.#hold;
    if (this.#found.kind === "new")
      for (const thread of hold.threads) await this.#retry(() => this.inbox.adopt(thread));
    const requests = await this.#retry(() => this.#find());
    const needed = this.#found.kind === "new" ? requests.some(isAddressed) : requests.length > 0 || this.#unfinished();
    if (!needed && !this.#found.manifest.held) return true;

    try {
      await hold.save();
    } catch (error) {
      hold.abandon();
      if (hold.taken) return false;
      throw error;
    }

    // The runner may kill a cancelled job before the run has wound down.
    const saveNow = (): void => void hold.save().catch(() => {});
    this.#visit.signal.addEventListener("abort", saveNow);
    try {
      await this.#serve(requests);
    } catch (error) {
      if (!this.#visit.signal.aborted && !hold.taken) throw error;
      this.#visit.log.warn({ err: this.signal.reason }, "Leaving the session to the next job");
    } finally {
      this.#visit.signal.removeEventListener("abort", saveNow);
      await hold.release(this.#threadsToKeep());
    }
    return true;
  }

  async #serve(requests: readonly Request[]): Promise<void> {
    await this.#admit(requests);
    let due = this.#unfinished();
    do {
      if (due || this.inbox.unread) await this.#attend();
      due = false;
      await this.#admit(await this.#retry(() => this.#find()));
    } while (this.inbox.unread);
  }

  async #attend(): Promise<void> {
    const done = new AbortController();
    const polling = this.#poll(AbortSignal.any([done.signal, this.signal]));
    let again = false;
    try {
      await this.#retry(async () => {
        // What failed may have been a save, and the run takes all that it reads in the journal as stored.
        if (again) await this.#hold.save();
        again = true;
        this.inbox.unread = false;
        await this.#visit.attend(this);
      });
    } finally {
      done.abort();
      await polling;
    }
  }

  async #poll(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await sleep(this.#pace.pollMs, undefined, { signal });
        await this.#admit(await this.#find());
      } catch (error) {
        if (!signal.aborted) this.#visit.log.warn({ err: error }, "Could not look for new commands");
      }
    }
  }

  #find(): Promise<Request[]> {
    return this.inbox.find(this.#hold.threads, this.#visit.trigger);
  }

  async #admit(requests: readonly Request[]): Promise<void> {
    const sessions: Sessions = {
      post: async (_, request) => this.inbox.post(request),
      has: async () => this.#begun(),
      read: () => this.journal.read(),
    };
    for (const request of requests) {
      this.signal.throwIfAborted();
      await this.#retry(() => this.#visit.admit(request, sessions));
      this.inbox.markSeen(request);
      // The job that this request started is waiting to hear that it has been taken.
      if (request !== this.#visit.trigger) this.#hold.saveSoon();
    }
  }

  #begun(): boolean {
    return this.journal.position > 0 || this.inbox.record.pending.length > 0;
  }

  /** Whether work is left that needs no new request. What is queued behind a parked run waits with it. */
  #unfinished(): boolean {
    const { run } = this.journal;
    const { pending } = this.inbox.record;
    return run && !run.closed ? !run.parked || pending.length > 0 : pending.length > 0;
  }

  /** A closed thread keeps its ref only while something that was asked there is still to be done. */
  #threadsToKeep(): number[] {
    if (!this.#begun()) return [];
    const { run } = this.journal;
    const working = run && !run.closed ? [run.thread] : [];
    const busy = new Set([...working, ...this.inbox.record.pending.map(({ thread }) => thread)]);
    return this.#hold.threads.filter((thread) => !this.inbox.closed.has(thread) || busy.has(thread));
  }

  #retry<T>(work: () => Promise<T>): Promise<T> {
    const progress = (): number => this.journal.entries.findLastIndex(isProgress);
    return retry({ retryMs: this.#pace.retryMs, signal: this.signal, log: this.#visit.log, progress }, work);
  }
}

/** The others matter only to a session that exists. */
function isAddressed({ closure, bare }: Request): boolean {
  return !closure && !bare;
}
