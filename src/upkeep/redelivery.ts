import { and, eq, inArray, isNotNull, lt, lte } from "drizzle-orm";
import type { Attempt, HookLog } from "../github/api/hook-log.ts";
import type { Log } from "../run/ports.ts";
import { inSeconds, NOW, type Queries } from "../store/database.ts";
import { deliveries } from "../store/schema.ts";
import { type Repeating, repeat } from "./repeat.ts";
import { failedDeliveries } from "./tables.ts";
import { inTurn, type Turn } from "./turns.ts";

/** After a start, or a delivery that could not be stored. */
const SOON_MS = 10_000;
/** An attempt can enter GitHub's record after later ones, so each reading goes over the end of the last. */
const OVERLAP_MS = 5 * 60_000;
/** GitHub Enterprise Server redelivers for seven days, and github.com for three. */
const REACH_SECONDS = 7 * 24 * 60 * 60;
const LONGEST_PAUSE_SECONDS = 6 * 60 * 60;
/** With `SOON_MS` between rounds, this stays under GitHub's secondary limit of 180 writes a minute. */
const PER_ROUND = 25;

/** How far the record has been read, in GitHub's own time. */
interface Bookmark {
  readonly readUpTo?: number;
  /** Set while a reading is unfinished, so that a long one survives a failure. */
  readonly reading?: { readonly newest: number; readonly cursor: string };
}

export interface RedeliveryParts {
  readonly db: Queries;
  readonly hooks: HookLog;
  /** The events that are worth having again. */
  readonly events: readonly string[];
  readonly everySeconds: number;
  readonly log: Log;
}

/** GitHub never repeats a webhook by itself. This asks it to, for those that did not arrive. */
export function startRedelivery(parts: RedeliveryParts): Pick<Repeating, "close"> & { soon(): void } {
  const { db, everySeconds, log } = parts;
  let urgent = true;
  const rounds = repeat({ name: "webhooks", firstMs: SOON_MS, everyMs: everySeconds * 1000 }, log, async (signal) => {
    try {
      await inTurn<Bookmark>(db, { name: "webhooks", gapSeconds: urgent ? 0 : everySeconds }, async (turn) => {
        urgent = false;
        if (await redeliverFailed(parts, turn, signal)) urgent = true;
      });
    } finally {
      // So it also waits out the store's outage, or another process's turn.
      if (urgent) rounds.within(SOON_MS);
    }
  });
  return {
    close: rounds.close,
    soon() {
      urgent = true;
      rounds.within(SOON_MS);
    },
  };
}

/** One round. Resolves to whether more may be due. */
export async function redeliverFailed(
  parts: RedeliveryParts,
  turn: Turn<Bookmark>,
  signal: AbortSignal,
): Promise<boolean> {
  const { db, hooks, everySeconds, log } = parts;
  const bookmark = await readRecord(parts, turn, signal);
  await db.delete(failedDeliveries).where(lt(failedDeliveries.failedAt, inSeconds(-REACH_SECONDS)));
  // GitHub counts a slow answer as a failure, although the delivery is stored.
  const stored = db.select({ id: deliveries.id }).from(deliveries);
  await db
    .update(failedDeliveries)
    .set({ dueAt: null })
    .where(and(isNotNull(failedDeliveries.dueAt), inArray(failedDeliveries.guid, stored)));

  const due = await db
    .select()
    .from(failedDeliveries)
    .where(lte(failedDeliveries.dueAt, NOW))
    .orderBy(failedDeliveries.failedAt, failedDeliveries.attempt)
    .limit(PER_ROUND);
  for (const { guid, attempt, tries } of due) {
    signal.throwIfAborted();
    const thisOne = eq(failedDeliveries.guid, guid);
    // Put off first, so that one which GitHub fails on does not keep the others waiting.
    const dueAt = inSeconds(Math.min(everySeconds * 2 ** tries, LONGEST_PAUSE_SECONDS));
    await db
      .update(failedDeliveries)
      .set({ tries: tries + 1, dueAt })
      .where(thisOne);
    if (await hooks.redeliver(attempt)) log.info({ delivery: guid }, "Asked GitHub to repeat a delivery that failed");
    else {
      log.warn(
        { delivery: guid },
        "GitHub will not repeat a delivery that failed. If it was a command, give it again.",
      );
      await db.update(failedDeliveries).set({ dueAt: null }).where(thisOne);
    }
    await turn.keep(bookmark);
  }
  return due.length === PER_ROUND;
}

async function readRecord(parts: RedeliveryParts, turn: Turn<Bookmark>, signal: AbortSignal): Promise<Bookmark> {
  const { readUpTo = 0, reading } = turn.note ?? {};
  let { newest = readUpTo, cursor } = reading ?? {};
  // A cursor gets one chance, since GitHub may no longer know it.
  if (reading) await turn.keep({ readUpTo });
  const arrived = new Set<string>();
  for (;;) {
    signal.throwIfAborted();
    const { attempts, next } = await parts.hooks.page(cursor);
    const fresh = attempts.filter(({ at }) => at.getTime() >= readUpTo - OVERLAP_MS);
    await noteFailures(parts, fresh, arrived);
    newest = Math.max(newest, ...fresh.map(({ at }) => at.getTime()));
    cursor = fresh.length === attempts.length ? next : undefined;
    const bookmark = cursor ? { readUpTo, reading: { newest, cursor } } : { readUpTo: newest };
    await turn.keep(bookmark);
    if (!cursor) return bookmark;
  }
}

/** `arrived` gathers the successes of a reading, which meets them before the failures that they made good. */
async function noteFailures({ db, events }: RedeliveryParts, attempts: Attempt[], arrived: Set<string>): Promise<void> {
  const wanted = attempts.filter(({ event }) => events.includes(event));
  const successes = wanted.filter((attempt) => attempt.arrived).map(({ guid }) => guid);
  for (const guid of successes) arrived.add(guid);
  const failures = wanted.filter(({ guid }) => !arrived.has(guid)).reverse();
  if (failures.length > 0) {
    const rows = failures.map(({ guid, id, at }) => ({ guid, attempt: id, failedAt: at }));
    await db.insert(failedDeliveries).values(rows).onConflictDoNothing();
  }
  await db.update(failedDeliveries).set({ dueAt: null }).where(inArray(failedDeliveries.guid, successes));
}
