import type { EventEmitter } from "node:events";
import { and, eq, isNull, max } from "drizzle-orm";
import type { Inbox } from "../run/ports.ts";
import { NOW, type Queries } from "./database.ts";
import { inbox } from "./schema.ts";
import type { Fenced } from "./sql-journal.ts";

/** How often a watcher looks for what other processes have posted. */
const POLL_MS = 500;

export interface HeldInbox extends Inbox {
  /** Whether a request is pending that `pending` has never returned. */
  hasUnseen(tx: Queries): Promise<boolean>;
}

/** `arrivals` emits a session's id when this process posts to it. Watchers end with `held`. */
export function sqlInbox(
  db: Queries,
  session: string,
  { fenced, arrivals, held }: { fenced: Fenced; arrivals: EventEmitter; held: AbortSignal },
): HeldInbox {
  const unsettled = and(eq(inbox.session, session), isNull(inbox.settledAt));
  let seen = 0;

  async function newest(queries: Queries): Promise<number> {
    const [row] = await queries
      .select({ seq: max(inbox.seq) })
      .from(inbox)
      .where(unsettled);
    return row?.seq ?? 0;
  }

  return {
    async pending() {
      const rows = await db
        .select({ seq: inbox.seq, request: inbox.request })
        .from(inbox)
        .where(unsettled)
        .orderBy(inbox.seq);
      seen = Math.max(seen, rows.at(-1)?.seq ?? 0);
      return rows.map((row) => row.request);
    },
    settle: (key) =>
      fenced((tx) =>
        tx
          .update(inbox)
          .set({ settledAt: NOW })
          .where(and(unsettled, eq(inbox.key, key))),
      ),
    watch(listener) {
      let announced = seen;
      let watching = true;
      const poll = async (): Promise<void> => {
        // The heartbeat reports a database that is down, and the next poll finds whatever this one missed.
        const seq = await newest(db).catch(() => 0);
        if (!watching) return;
        timer.refresh();
        if (seq <= announced) return;
        announced = seq;
        listener();
      };
      const timer = setTimeout(poll, POLL_MS).unref();
      const stop = (): void => {
        watching = false;
        clearTimeout(timer);
        arrivals.off(session, listener);
        held.removeEventListener("abort", stop);
      };
      arrivals.on(session, listener);
      held.addEventListener("abort", stop);
      if (held.aborted) stop();
      return stop;
    },
    hasUnseen: async (tx) => (await newest(tx)) > seen,
  };
}
