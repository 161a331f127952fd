// What the worker saw when it ran `verify`. None of it comes from the model.
import { describeEnding, failureOf, proofOf, type Verification } from "../../session/proof.ts";
import type { Run } from "../../session/run.ts";
import { drawCheck } from "./calls.ts";
import { badge, type Content, code, count, h, type Markup, note } from "./markup.ts";

const UNVERIFIED = {
  unconfigured: "No verify commands are configured.",
  conflict: "The change does not apply without what setup changed, so there was no tree to check.",
  unfinished: "The run ended before the checks had finished on this change.",
};

export function drawVerification(run: Run, verification: Verification): Markup {
  const { tree, checks } = verification;
  const contrast = run.all("tree.contrasted").find(({ old, withTests }) => tree === old || tree === withTests);
  const subject = !contrast ? "the change" : tree === contrast.old ? "the old code" : "the old code with the new tests";
  const [label, tone] = failureOf(verification) ? (["Failed", "bad"] as const) : (["Passed", "good"] as const);
  return h`<div class="card proof ${contrast ? "quiet" : tone}">
<h3>Checks on ${subject} ${badge(label, contrast ? "quiet" : tone)}</h3>
${checks.map((check) => drawCheck(check, check.phase))}
${note(h`Tree ${code(tree.slice(0, 12))}, in a fresh sandbox.`)}
</div>`;
}

/** One sentence on what is known of the run's change. */
export function drawProof(run: Run): Content {
  const proof = proofOf(run);
  if (proof.kind === "unverified") return run.change && note(h`<b>Not verified.</b> ${UNVERIFIED[proof.why]}`);
  const { failure, pushedTree, repairs } = proof;
  const after = repairs > 0 && `, after ${count(repairs, "attempt")} at repair`;
  if (failure) {
    return note(h`<b>The checks failed</b>${after}: ${code(failure.command)} ${describeEnding(failure)}.`, "bad");
  }
  if (!pushedTree) return note(h`<b>Verified.</b> The checks passed in a fresh sandbox${after}.`, "good");
  return note(h`<b>Not verified.</b> The checks passed, but the pushed commit went on top of newer ones.`, "warn");
}
