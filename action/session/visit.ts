import { join } from "node:path";
import type { Feed } from "../../src/github/types.ts";
import { outlast } from "../../src/session/outage.ts";
import type { Visit, Visited } from "../ports.ts";
import { PACE } from "./pace.ts";
import { Stay } from "./stay.ts";
import { awaitTurn } from "./turn.ts";
import { Vault } from "./vault.ts";

/**
 * Handles the trigger, and every other command that its session has yet to handle, unless another job does.
 * A job that is cancelled or loses the lease resolves too, with its run unclosed.
 */
export async function visit(visit: Visit): Promise<Visited> {
  const pace = { ...PACE, ...visit.pace };
  const patience = { retryMs: pace.retryMs, signal: visit.signal, log: visit.log };
  const shelf = await outlast(patience, () => visit.mirror.shelf(join(visit.folder, "state.git")));
  const vault = new Vault(shelf, visit.secret, visit.repository.id);
  const feeds = new Map<number, Feed>();
  function feed(thread: number): Feed {
    const known = feeds.get(thread) ?? visit.github.feed(thread, visit.slug);
    feeds.set(thread, known);
    return known;
  }

  try {
    for (;;) {
      const found = await awaitTurn(visit, vault, pace);
      const before = found.entries.length;
      if (found.kind === "served") return { entries: found.entries, before };
      const stay = new Stay(visit, { vault, pace, found, feed });
      if (await stay.work()) return { entries: stay.journal.entries, before };
    }
  } catch (error) {
    if (visit.signal.aborted && (error as Error).name === "AbortError") return { entries: [], before: 0 };
    throw error;
  }
}
