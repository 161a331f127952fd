import type { Broadcast, ChildDelta, News } from "../../../queue/broadcast.ts";
import type { Entry } from "../../session/events.ts";
import type { Queries } from "../../store/database.ts";
import { readMasked, withholdingRuns } from "../../store/shown.ts";
import { withoutWithheld } from "../../transcript/withheld.ts";

const PAGE = 100;
/** How much news waits for a reader. Past that its deltas are dropped, and the journal has the rest. */
const MAX_QUEUED_CHARS = 1024 * 1024;

/** Entries or deltas, as of the journal's `position`. With neither, nothing has happened for a while. */
export interface Batch {
  readonly position: number;
  readonly entries: readonly Entry[];
  readonly deltas: readonly ChildDelta[];
}

/**
 * A session from a position on, until `signal` aborts. Entries always come from the store, and news only says when
 * to look, so its loss delays an entry by `pollMs` at most. Nothing is read until the caller asks for it.
 */
export async function* follow(
  { db, broadcast }: { db: Queries; broadcast: Broadcast },
  session: string,
  { after, pollMs, signal }: { after: number; pollMs: number; signal: AbortSignal },
): AsyncGenerator<Batch> {
  const read = pager(db, session);
  /** `undefined` stands for whatever the journal has. */
  let queue: (News | undefined)[] = [undefined];
  let queued = 0;
  let wake = (): void => {};
  const hear = (news?: News): void => {
    queued += JSON.stringify(news ?? "").length;
    if (queued > MAX_QUEUED_CHARS) [queue, queued] = [[undefined], 0];
    else queue.push(news);
    wake();
  };
  const unsubscribe = broadcast.subscribe(session, hear);
  const poll = setTimeout(hear, pollMs);
  signal.addEventListener("abort", () => wake());

  let position = after;
  try {
    while (!signal.aborted) {
      if (queue.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      const heard = queue;
      [queue, queued] = [[], 0];
      for (const news of heard) {
        // No further than the news, so that its deltas come before the entry that completes them.
        const until = news?.position ?? Number.POSITIVE_INFINITY;
        for (let more = position < until; more && !signal.aborted; ) {
          const entries = await read(position, Math.min(PAGE, until - position));
          position += entries.length;
          more = entries.length === PAGE && position < until;
          if (entries.length > 0) yield { position, entries, deltas: [] };
        }
        yield { position, entries: [], deltas: news?.position === position ? news.deltas : [] };
      }
      poll.refresh();
    }
  } finally {
    clearTimeout(poll);
    unsubscribe();
  }
}

/** Reads pages without what the publish gate has withheld by now. Finding that takes the whole of such a run. */
export function pager(db: Queries, session: string): (after: number, limit: number) => Promise<Entry[]> {
  const none = { first: 0, entries: [] as readonly Entry[], shown: [] as readonly Entry[] };
  let run = none;
  return async (after, limit) => {
    let page = await readMasked(db, session, after, limit);
    if (page.length === 0) return page;
    for (const { first, last } of await withholdingRuns(db, session, after + page.length)) {
      if (last <= after) continue;
      if (run.first !== first) run = { ...none, first };
      const known = first - 1 + run.entries.length;
      if (known < last) {
        const entries = [...run.entries, ...(await readMasked(db, session, known, last - known))];
        run = { first, entries, shown: withoutWithheld(entries) };
      }
      page = page.map((entry) => run.shown[entry.position - first] ?? entry);
    }
    if (after + page.length >= run.first + run.entries.length) run = none;
    return page;
  };
}
