import type { Feed, Posting } from "../../src/github/types.ts";
import type { Inbox } from "../../src/run/ports.ts";
import type { Request } from "../../src/session/request.ts";
import type { InboxRecord } from "./vault.ts";

/** How old a command may be when it is found in a thread that has no session. */
const MAX_AGE_MS = 24 * 60 * 60 * 1000;

/** A session's inbox, with the record of which of its threads' commands have been dealt with. */
export class ThreadInbox implements Inbox {
  /** Whether a request has arrived since the inbox was last read. */
  unread = false;
  /** The threads that were closed at the last look. */
  readonly closed = new Set<number>();
  readonly #feed: (thread: number) => Feed;
  readonly #seen: Set<string>;
  readonly #passed: Set<string>;
  readonly #pending: Map<string, Request>;
  readonly #listeners = new Set<() => void>();

  constructor({ seen, passed, pending }: InboxRecord, feed: (thread: number) => Feed) {
    this.#feed = feed;
    this.#seen = new Set(seen);
    this.#passed = new Set(passed);
    this.#pending = new Map(pending.map((request) => [request.key, request]));
  }

  get record(): InboxRecord {
    return { seen: [...this.#seen], passed: [...this.#passed], pending: [...this.#pending.values()] };
  }

  async pending(): Promise<Request[]> {
    this.unread = false;
    return [...this.#pending.values()];
  }

  async settle(key: string): Promise<void> {
    this.#pending.delete(key);
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  post(request: Request): void {
    if (this.#seen.has(request.key)) return;
    this.markSeen(request);
    this.#pending.set(request.key, request);
    this.unread = true;
    for (const listener of this.#listeners) listener();
  }

  markSeen({ key }: Request): void {
    this.#seen.add(key);
  }

  /** Passes over the commands that an earlier session may have handled, in a thread that is new to this one. */
  async adopt(thread: number): Promise<void> {
    const { postings, closure } = await this.#feed(thread)();
    for (const { request, unanswered } of postings) {
      // Closing removed the record of these, and not even their own jobs may repeat them.
      if (closure && !unanswered) this.#seen.add(request.key);
      if (!unanswered || Date.now() - timeOf(request) > MAX_AGE_MS) this.#passed.add(request.key);
    }
  }

  /** The requests that have yet to be admitted, oldest first. The trigger stands in for its own comment. */
  async find(threads: readonly number[], trigger: Request): Promise<Request[]> {
    const requests: Request[] = [];
    for (const thread of threads) {
      const { postings, closure } = await this.#feed(thread)();
      if (closure) this.closed.add(thread);
      else this.closed.delete(thread);
      if (closure && closure.key !== trigger.key) requests.push(closure);
      for (const posting of postings) {
        if (posting.request.key === trigger.key) requests.push(trigger);
        else if (await this.#counts(posting)) requests.push(posting.request);
      }
    }
    if (!requests.includes(trigger)) requests.push(trigger);
    return requests.filter(({ key }) => !this.#seen.has(key)).sort(byAge);
  }

  async #counts({ request: { key }, isUnedited }: Posting): Promise<boolean> {
    if (this.#seen.has(key) || this.#passed.has(key)) return false;
    if (await isUnedited()) return true;
    this.#passed.add(key);
    return false;
  }
}

/** Within one second a closure goes first, so that it does not stop what was asked of a closed thread. */
function byAge(a: Request, b: Request): number {
  return timeOf(a) - timeOf(b) || Number(!a.closure) - Number(!b.closure);
}

/** A request without a time is as new as the job. */
function timeOf({ at }: Request): number {
  return at ? Date.parse(at) : Number.MAX_SAFE_INTEGER;
}
