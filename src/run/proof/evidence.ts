// Decides which trees the checks must run on, and runs them side by side.
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { Subject } from "../../session/comparison.ts";
import { hasFailed } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import { type Checks, type Evidence, resultsOf } from "./compare.ts";
import type { Harness } from "./harness/harness.ts";
import type { Judge } from "./judge.ts";
import { withLanes } from "./lanes.ts";
import { countRun, NO_TESTS } from "./results/results.ts";
import { type Trial, verifyTree } from "./verify.ts";

const LEAST_PATIENCE_MS = 20_000;

export interface Inquiry {
  readonly change: Trial;
  readonly base?: Trial;
  readonly harness: Harness;
  readonly judge: Judge;
}

/** Every tree starts as soon as a core is free, and is stopped once its result can no longer matter. */
export async function gatherEvidence(job: Job, inquiry: Inquiry, signal: AbortSignal): Promise<Evidence> {
  const { harness, judge } = inquiry;
  const mixture = (subject: Subject, tree: string | undefined): Trial | undefined =>
    tree ? { stage: inquiry.change.stage, tree, subject } : undefined;
  // A run that tells of no tests may have been cut short by the change, and only the base can show that.
  const needsBase = harness.countable || harness.oldTests !== undefined;
  const trials = [
    inquiry.change,
    needsBase ? inquiry.base : undefined,
    mixture("old-tests", harness.oldTests),
    inquiry.base && mixture("new-tests", harness.newTests),
  ];
  // Without a sandbox, the trees' tests would share ports and installed packages.
  const wanted = job.engine.name === "none" ? 1 : new Set(trials.flatMap((trial) => trial?.tree ?? [])).size;

  return withLanes(wanted, async (limit) => {
    const began = Date.now();
    const enough = new AbortController();
    const stop = AbortSignal.any([signal, enough.signal]);
    const started = new Map<string, Promise<Checks>>();
    /** The pause lets the result that has just freed the lane stop this one before it has a sandbox. */
    function start(trial: Trial): Promise<Checks> {
      const checks = started.get(trial.tree) ?? limit(() => setImmediate().then(() => verifyTree(job, trial, stop)));
      started.set(trial.tree, checks);
      // Nobody waits for one that is stopped.
      checks.catch(() => {});
      return checks;
    }
    const [, , oldTests, newTests] = trials.map((trial) => trial && start(trial));

    try {
      const change = await start(inquiry.change);
      if (!needsBase && !change.some(hasFailed) && !resultsOf(change)) return { change };
      const first = { change, base: inquiry.base && (await start(inquiry.base)) };
      if ((await judge(first)).blamed) return first;

      const second = { ...first, oldTests: await oldTests };
      const { altered, lost } = await judge(second);
      if (altered || lost) return second;

      // The test of a fix for a hang never ends on the old code, and the verdict does not depend on it.
      const oneRunMs = change.reduce((sum, { ms }) => sum + ms, 0);
      const patienceMs = Math.max(LEAST_PATIENCE_MS, 2 * oneRunMs, Date.now() - began);
      const shown = newTests && (await Promise.race([newTests, sleep(patienceMs, undefined, { signal: stop })]));
      const evidence = { ...second, newTests: shown };
      const last = mayHideNewTests(evidence, harness) && mixture("old-settings", harness.oldSettings);
      return last ? { ...evidence, oldSettings: await start(last) } : evidence;
    } finally {
      enough.abort(new Error("This result is no longer needed."));
      await Promise.allSettled(started.values());
    }
  });
}

/** Whether nothing shows that the change's own tests ran under the change's own settings. */
function mayHideNewTests({ change, oldTests = [] }: Evidence, { edited, added }: Harness): boolean {
  const after = resultsOf(change);
  // Where tests are counted and have only moved, their old files and their new ones might clash.
  const mayHaveMoved = edited.length > 0 && added.length > 0;
  return !after || (!mayHaveMoved && countRun(after) <= countRun(resultsOf(oldTests) ?? NO_TESTS));
}
