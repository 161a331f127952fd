import { checkRunOf } from "../../github/words/proof.ts";
import { proofOf } from "../../session/proof.ts";
import { finalVerdict } from "../../session/verdict.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { publicRun } from "../report/shown.ts";

const NAME = "Countersign verify";

/** Puts what `verify` showed on the pushed commit. */
export async function reportCheckRun(job: Job): Promise<void> {
  const { run, github, lease } = job;
  if (!run.pushed) return;
  const proof = proofOf(publicRun(job));
  if (proof.kind === "unverified") return;
  lease.signal.throwIfAborted();
  const { title, ...result } = checkRunOf(proof);
  // Checks that pass on part of the work must not read as the whole of it being done.
  const { kind, label } = finalVerdict(run);
  const check = {
    key: `verify-${run.id}`,
    name: NAME,
    commit: run.pushed.commit,
    ...result,
    title: kind === "partial" ? `${label}. ${title}` : title,
  };
  if (await github.ensureCheckRun(check)) return;
  await notice(job, "GitHub refused the check run. Give the App or the workflow write access to checks.");
}
