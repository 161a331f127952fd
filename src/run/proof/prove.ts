import { type Check, comparisonOf, failureOf, verificationOf } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import { changeOf, type StagedChange } from "../publish/staged-change.ts";
import { baseOf } from "./base.ts";
import { gatherEvidence } from "./evidence.ts";
import { examineHarness } from "./harness/harness.ts";
import { judgeFor } from "./judge.ts";

export { requestRepair } from "./repair.ts";

/** A failure that the change answers for. */
export interface Blame {
  readonly tree: string;
  readonly check: Check;
}

/** Verifies the change that the gate let through, and compares it with its base. */
export async function proveChange(job: Job, signal: AbortSignal): Promise<Blame | undefined> {
  const change = await proposeTree(job);
  if (!change) return undefined;
  const { run } = job;
  const tree = change.to;
  // An older worker may have left an ask about this failure, which must stay as it was shown.
  const verification = verificationOf(run, tree);
  const older = verification && !verification.details && failureOf(verification);
  if (older) return { tree, check: older };

  if (!comparisonOf(run, tree)) await compareWithBase(job, change, signal);
  const check = comparisonOf(run, tree)?.blamed;
  return check && { tree, check };
}

/** Journals the tree that would be published now, so that no result for another tree can pass for its own. */
export async function proposeTree(job: Job): Promise<StagedChange | undefined> {
  const { run, session, environment } = job;
  if (environment.verify.length === 0 || !run.gated || run.withholds) return undefined;
  const change = await changeOf(job);
  if (!change || (change.from === change.to && !run.merge)) return undefined;
  const tree = change.to;
  if (run.all("tree.proposed").at(-1)?.tree !== tree) await session.record({ type: "tree.proposed", tree });
  return change;
}

async function compareWithBase(job: Job, { stage, from, to: tree }: StagedChange, signal: AbortSignal): Promise<void> {
  const { run, session, mirror, start, config, environment } = job;
  const base = await baseOf(job, stage);
  const baseTree = base ? await stage.part({ from: base.commit, to: base.commit }, () => false) : from;
  const files = mirror.files(base?.commit ?? start.commit);
  const harness = await examineHarness(
    { stage, base: baseTree, tree, files, unsettled: base ? [] : run.merge?.conflicts },
    { checks: environment.verify, tests: config.proof.tests },
  );
  const judge = judgeFor(job, harness);
  const evidence = await gatherEvidence(
    job,
    {
      change: { stage, tree, subject: "change" },
      base: base && { stage, tree: baseTree, subject: "base", commit: base.commit },
      harness,
      judge,
    },
    signal,
  );
  const findings = await judge(evidence);
  await session.record({ type: "tree.compared", tree, base: base ?? { commit: start.commit }, ...findings });
}
