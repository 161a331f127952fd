import type { Request } from "../session/request.ts";
import type { Assignment, Desk } from "./job.ts";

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
  const pending = await lease.inbox.pending();
  for (const { key } of pending) if (session.handled.has(key)) await lease.inbox.settle(key);
  return pending.filter(({ key }) => !session.handled.has(key));
}

/** Follows the inbox while a run works, so that a step need not query it. */
export class InboxWatch {
  readonly #assignment: Assignment;
  readonly #stop = new AbortController();
  readonly #unwatch: () => void;
  #seen: Request[] = [];
  #looking: Promise<void> = Promise.resolve();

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

  /** Aborts with `Stopped`, or when the lease does. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The tasks that may join the run: those from its thread that are not queued behind other work. */
  async joining(): Promise<Request[]> {
    await this.#looking;
    this.signal.throwIfAborted();
    const { session, request } = this.#assignment;
    const open = this.#seen.filter(({ key }) => !session.handled.has(key));
    const barrier = open.findIndex(({ intent, thread }) => intent !== "task" || thread !== request.thread);
    return barrier < 0 ? open : open.slice(0, barrier);
  }

  /** The tasks that were waiting when `stop` was said, which it withdraws. */
  tasksBefore(stop: Request): Request[] {
    const position = this.#seen.findIndex(({ key }) => key === stop.key);
    const { handled } = this.#assignment.session;
    return this.#seen.slice(0, position).filter(({ intent, key }) => intent === "task" && !handled.has(key));
  }

  async close(): Promise<void> {
    this.#unwatch();
    await this.#looking;
  }

  #look(): void {
    this.#looking = this.#looking.then(async () => {
      try {
        this.#seen = await waiting(this.#assignment);
      } catch (error) {
        this.#assignment.log.warn({ err: error }, "Could not read the inbox");
      }
      const stop = this.#seen.find(({ intent }) => intent === "stop");
      if (stop) this.#stop.abort(new Stopped(stop));
    });
  }
}
