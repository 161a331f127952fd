import { loadPacks } from "../../agent/checkpoints.ts";
import type { Stage } from "../../git/types.ts";
import { element } from "../../session/element.ts";
import { EVERYTHING } from "../../session/events.ts";
import { type Check, describeEnding, failureOf, hasFailed } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import { releasedPart, stageChange } from "../publish/staged-change.ts";
import { pathMatcher } from "../setup/paths.ts";
import repair from "./repair.md?raw";
import { verifyTree } from "./verify.ts";

export interface Failure {
  readonly tree: string;
  readonly check: Check;
}

/** Verifies what the gate released. Resolves to what failed, if anything did. */
export async function proveChange(job: Job, signal: AbortSignal): Promise<Failure | undefined> {
  const proposal = await proposeTree(job);
  if (!proposal) return undefined;
  const { stage, tree } = proposal;
  const check = failureOf(await verifyTree(job, stage, tree, signal));
  if (check) return { tree, check };
  await contrast(job, stage, tree, signal);
  return undefined;
}

/** Journals the tree that would be published now, so that no result for another tree can pass for its own. */
export async function proposeTree(job: Job): Promise<{ stage: Stage; tree: string } | undefined> {
  const { run, session, environment, start } = job;
  const { change, gated } = run;
  if (environment.verify.length === 0 || !change || !gated) return undefined;
  if (gated.withheld.some(({ path }) => path === EVERYTHING)) return undefined;

  const stage = await stageChange(job, await loadPacks(session, run));
  const released = await releasedPart(stage, change, gated.withheld);
  if (released.from === released.to && !run.merge) return undefined;
  // The change is measured from a baseline that has what `setup` left behind, and the commit will not.
  const placed = await stage.transplant({ ...released, onto: run.merge?.tree ?? start.commit });
  const tree = placed.kind === "merged" ? placed.tree : undefined;
  const last = run.all("tree.proposed").at(-1);
  if (!last || last.tree !== tree) await session.record({ type: "tree.proposed", tree });
  return tree ? { stage, tree } : undefined;
}

/** Gives the model the failure to work on. Resolves to false when it has had its repairs, or none could help. */
export async function requestRepair({ run, session, config }: Job, { tree, check }: Failure): Promise<boolean> {
  // A `setup` that failed without the change too is not the change's fault.
  const failedBefore = check.phase === "setup" && run.all("setup.finished").some(hasFailed);
  if (failedBefore || run.all("repair.requested").length >= config.proof.repairs) return false;
  const withheld = (run.gated?.withheld ?? []).map(({ path, reason }) => `${path}: ${reason}`);
  const text = [
    repair.trim(),
    element("failed-check", { command: check.command, result: describeEnding(check) }, check.output),
    ...(withheld.length > 0 ? [element("changed-files", { published: "no" }, withheld.join("\n"))] : []),
  ].join("\n\n");
  await session.record({ type: "repair.requested", tree }, { type: "message", text, synthetic: true });
  return true;
}

/** Where a change brings both tests and code, finds out whether those tests would have failed without that code. */
async function contrast(job: Job, stage: Stage, tree: string, signal: AbortSignal): Promise<void> {
  const { run, session, config, start } = job;
  // A merge brings other people's tests and code.
  if (run.merge || run.all("tree.contrasted").some((event) => event.tree === tree)) return;
  const isTest = await pathMatcher(config.proof.tests);
  const edits = await stage.edits(start.commit, tree);
  if (!edits.some(({ path, after }) => after && isTest(path)) || edits.every(({ path }) => isTest(path))) return;

  const change = { from: start.commit, to: tree };
  const old = await stage.part(change, () => false);
  const withTests = await stage.part(change, isTest);
  for (const each of [old, withTests]) await verifyTree(job, stage, each, signal);
  await session.record({ type: "tree.contrasted", tree, old, withTests });
}
