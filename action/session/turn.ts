import { setTimeout as sleep } from "node:timers/promises";
import { canWrite } from "../../src/github/api/roles.ts";
import type { Entry } from "../../src/session/events.ts";
import { NO_THREAD } from "../../src/session/request.ts";
import { StateError, type Visit } from "../ports.ts";
import { refOf } from "./hold.ts";
import type { Pace } from "./pace.ts";
import { retry } from "./retry.ts";
import { blankManifest, type Manifest, type Vault } from "./vault.ts";

/** A session as a job finds it. */
export interface Found {
  /** `new` has no stored state, and `served` has a live holder that has taken the job's trigger. */
  readonly kind: "new" | "free" | "served";
  readonly manifest: Manifest;
  readonly entries: readonly Entry[];
  readonly tips: ReadonlyMap<number, string | undefined>;
}

/** Waits while another job works on the session of the trigger's thread. */
export async function awaitTurn(visit: Visit, vault: Vault, pace: Pace): Promise<Found> {
  const { trigger, github, signal, log } = visit;
  const { thread } = trigger;
  if (thread === NO_THREAD) return { kind: "new", manifest: blankManifest([]), entries: [], tips: new Map() };
  const fetch = (thread: number): Promise<string | undefined> =>
    retry({ retryMs: pace.retryMs, signal, log }, () => vault.shelf.fetch(refOf(thread)));
  const afresh = (tip: string | undefined): Found => ({
    kind: "new",
    manifest: blankManifest([thread]),
    entries: [],
    tips: new Map([[thread, tip]]),
  });

  async function open(kind: Found["kind"], manifest: Manifest, tip: string): Promise<Found> {
    const entries = await vault.readEntries(manifest);
    await vault.checkBlobs(manifest);
    const tips = new Map<number, string>();
    // A thread whose ref was deleted or reset has left the session.
    for (const other of manifest.threads) if (other === thread || (await fetch(other)) === tip) tips.set(other, tip);
    return { kind, manifest, entries, tips };
  }

  // Runners' clocks may differ, so a holder's life shows only in its ref moving while we watch.
  let watched: { tip: string; since: number } | undefined;
  for (;;) {
    const askedAt = performance.now();
    const tip = await fetch(thread);
    if (!tip) return afresh(undefined);
    try {
      const manifest = await vault.readManifest(tip, thread);
      if (!manifest.held) return await open("free", manifest, tip);
      if (!watched) log.info({ thread }, "Waiting for the job that has this thread's session");
      if (watched?.tip === tip) {
        if (askedAt - watched.since > pace.staleMs) return await open("free", manifest, tip);
      } else {
        if (watched && manifest.inbox.seen.includes(trigger.key)) return await open("served", manifest, tip);
        watched = { tip, since: performance.now() };
      }
    } catch (error) {
      const resets = error instanceof StateError && trigger.intent === "reset";
      if (resets && canWrite(await github.role(trigger.author.login))) return afresh(tip);
      throw error;
    }
    await sleep(pace.watchMs, undefined, { signal });
  }
}
