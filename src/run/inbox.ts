import { isVerdict } from "../github/events/command.ts";
import { isUnasked, type Request } from "../session/request.ts";
import { forgetComment } from "./deleted-comments.ts";
import type { Assignment, Desk } from "./job.ts";

/** After a look at the inbox has failed. It doubles with each further failure. */
const RETRY_MS = 1_000;
const LONGEST_RETRY_MS = 30_000;

/** The reason with which a run is aborted when someone stops it. */
export class Stopped extends Error {
  override readonly name = "Stopped";
  readonly request: Request;

  constructor(request: Request) {
    super(`Stopped by ${request.author.login}.`);
    this.request = request;
  }
}

/** The requests still to be handled. The journal has the last word, as a worker may die before it settles one. */
export async function waiting({ lease, session }: Desk): Promise<Request[]> {
  const all = await lease.inbox.pending();
  // A deletion waits for nothing, whether the session is idle, parked or at work.
  for (const { key, origin, text } of all.filter(({ intent }) => intent === "forget")) {
    await forgetComment(session, { url: origin.url, text });
    await lease.inbox.settle(key);
  }
  const pending = all.filter(({ intent }) => intent !== "forget");
  for (const { key } of pending) if (session.handled.has(key)) await lease.inbox.settle(key);
  return pending.filter(({ key }) => !session.handled.has(key));
}

/** The request that stops the run. Closing its thread does; merging only when it waits, as its work may still land. */
export async function findStop(
  { lease, run, request }: Assignment,
  inbox: readonly Request[],
): Promise<Request | undefined> {
  for (const stop of inbox.filter(({ intent }) => intent === "stop")) {
    if (!stop.closure) return stop;
    // Webhooks come in any order, and a closed thread may be asked for work.
    const concernsRun = stop.thread === run.thread && !isEarlier(stop, request);
    if (concernsRun && (stop.closure !== "merged" || run.pendingAsks.length > 0)) return stop;
    await lease.inbox.settle(stop.key);
  }
  return undefined;
}

function isEarlier({ at }: Request, than: Request): boolean {
  return at !== undefined && than.at !== undefined && Date.parse(at) < Date.parse(than.at);
}

/** Follows the inbox while a run works, so that a step need not query it. */
export class InboxWatch {
  /** What was in the inbox at the last look. */
  seen: readonly Request[] = [];
  readonly #assignment: Assignment;
  readonly #stop = new AbortController();
  readonly #unwatch: () => void;
  #listener: ((requests: readonly Request[]) => Promise<void>) | undefined;
  #looking: Promise<void> = Promise.resolve();
  #closed = false;
  #failures = 0;
  #retry: NodeJS.Timeout | undefined;

  constructor(assignment: Assignment) {
    const { lease } = assignment;
    this.#assignment = assignment;
    const lost = (): void => this.#stop.abort(lease.signal.reason);
    lease.signal.addEventListener("abort", lost);
    const unwatch = lease.inbox.watch(() => this.#look());
    this.#unwatch = (): void => {
      unwatch();
      lease.signal.removeEventListener("abort", lost);
    };
    if (lease.signal.aborted) lost();
    this.#look();
  }

  /** Aborts with `Stopped`, when the lease does, or when the journal has failed. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Passes on the inbox now, and whenever it changes. */
  forwardTo(listener: (requests: readonly Request[]) => Promise<void>): void {
    this.#listener = listener;
    this.#look();
  }

  /** The tasks that may join the run: those from its thread that are not queued behind other work that was asked for. */
  async joining(): Promise<Request[]> {
    await this.#looking;
    this.signal.throwIfAborted();
    const { session, run } = this.#assignment;
    const open = this.seen
      .filter((request) => !isUnasked(request) && !request.bare)
      .filter(({ key, intent }) => !session.handled.has(key) && !isVerdict(intent) && intent !== "stop");
    const barrier = open.findIndex(
      ({ intent, thread, step, base }) => intent !== "task" || thread !== run.thread || step || base !== undefined,
    );
    return barrier < 0 ? open : open.slice(0, barrier);
  }

  async close(): Promise<void> {
    this.#unwatch();
    clearTimeout(this.#retry);
    this.#closed = true;
    await this.#looking;
  }

  #look(): void {
    this.#looking = this.#looking
      .then(async () => {
        this.seen = await waiting(this.#assignment);
        const stop = await findStop(this.#assignment, this.seen);
        if (stop) this.#stop.abort(new Stopped(stop));
        else await this.#listener?.(this.seen);
        this.#failures = 0;
      })
      .catch((error) => this.#lookAgain(error));
  }

  /** A request is announced only once, so a `stop` or a verdict would otherwise go unheard for as long as the run works. */
  #lookAgain(error: unknown): void {
    const { session, log } = this.#assignment;
    log.warn({ err: error }, "Could not act on the inbox");
    if (this.#closed || this.signal.aborted) return;
    // A journal that has failed takes nothing more from this holder, not even an answer.
    session.record().catch((failure) => this.#stop.abort(failure));
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#look(), Math.min(RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS));
  }
}
