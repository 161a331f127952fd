import type { ChildDelta, News } from "../../../queue/broadcast.ts";
import type { Entry } from "../../session/events.ts";
import type { Reader } from "../../transcript/disclosure.ts";
import type { ApiParts } from "./parts.ts";
import { ShownJournal } from "./shown-journal.ts";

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
  parts: ApiParts,
  session: string,
  { reader, after, pollMs, signal }: { reader: Reader; after: number; pollMs: number; signal: AbortSignal },
): AsyncGenerator<Batch> {
  const journal = new ShownJournal(parts, session, reader);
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
  const unsubscribe = parts.broadcast.subscribe(session, hear);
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
          const entries = await journal.read(position, Math.min(PAGE, until - position));
          position += entries.length;
          more = entries.length === PAGE && position < until;
          if (entries.length > 0) yield { position, entries, deltas: [] };
        }
        const deltas = news?.position === position ? await journal.streamable(position, news.deltas) : [];
        yield { position, entries: [], deltas };
      }
      poll.refresh();
    }
  } finally {
    clearTimeout(poll);
    unsubscribe();
  }
}
