import type { Lease, Log } from "../run/ports.ts";
import type { Entry } from "../session/events.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";

/** One worker's unbroken work on a run: from its start or resumption until it closes, parks or is left to another. */
export interface Stint {
  readonly session: Session;
  readonly run: Run;
  /** Says whose it is, in a log line or on a span. */
  readonly ids: { session: string; run: string; repository: string; thread?: number };
  readonly resumed: boolean;
  readonly began: Date;
}

/** A run is `queued` when its answer has been heard, and it waits for a free place. */
export type Ending = "closed" | "parked" | "queued" | "interrupted";

export interface StintListener {
  entry(entry: Entry): void;
  end(ending: Ending, at: Date): void;
}

export type Observer = (stint: Stint) => StintListener;

/**
 * Tells the observers of each entry that this holder appends, once the journal has it. What the session replayed as
 * it opened is never told, so that no entry counts twice. Returns the way to stop.
 */
export function watch(
  session: Session,
  { session: id, repository, errand }: Pick<Lease, "session" | "repository" | "errand">,
  observers: readonly Observer[],
  log: Log,
): () => void {
  let idleSince = new Date();
  let listeners: StintListener[] | undefined;

  function begin(run: Run, first: Entry): StintListener[] {
    const resumed = first.type !== "run.started";
    const ids = { session: id, run: run.id, repository: `${repository.owner}/${repository.name}`, thread: run.thread };
    const stint = { session, run, ids, resumed, began: resumed ? idleSince : new Date(first.at) };
    return observers.map((observer) => observer(stint));
  }

  function end(ending: Ending, at: Date): void {
    const ended = listeners ?? [];
    [listeners, idleSince] = [undefined, at];
    for (const listener of ended) listener.end(ending, at);
  }

  function tell(entry: Entry): void {
    const { run } = session;
    if (!run || (run.closed && entry.type !== "run.closed" && !listeners)) return;
    listeners ??= begin(run, entry);
    for (const listener of listeners) listener.entry(entry);
    if (entry.type === "run.closed") end("closed", new Date(entry.at));
    // An answer may have come as it was parking, and then it goes straight on.
    if (entry.type === "run.parked" && run.parked) end("parked", new Date(entry.at));
  }

  // A listener that throws would fail the journal's append, and with it the run.
  function harmlessly(action: () => void): void {
    try {
      action();
    } catch (err) {
      log.warn({ err, session: id }, "Could not observe a run");
    }
  }

  const onEntry = (entry: Entry): void => harmlessly(() => tell(entry));
  session.updates.on("entry", onEntry);
  return () => {
    session.updates.off("entry", onEntry);
    harmlessly(() => end(session.run?.parked ? "parked" : errand ? "queued" : "interrupted", new Date()));
  };
}
