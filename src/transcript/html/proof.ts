// What the worker saw when it ran `verify`. None of it comes from the model.
import type { Subject } from "../../session/comparison.ts";
import { conclusionOf, failureOf, proofHeadline, proofOf, type Verification } from "../../session/proof.ts";
import { objections, observations, type Sentence, SUBJECTS, UNVERIFIED } from "../../session/proof-text.ts";
import type { Run } from "../../session/run.ts";
import { drawCheck } from "./calls.ts";
import { badge, type Content, code, count, h, type Markup, note } from "./markup.ts";

const TONES = { success: "good", failure: "bad", neutral: "warn" } as const;

export function drawVerification(run: Run, verification: Verification): Markup {
  const { tree, checks, reused } = verification;
  const subject = verification.subject ?? olderSubject(run, tree);
  const failed = failureOf(verification) !== undefined;
  const tone = subject !== "change" ? "quiet" : failed ? "bad" : "good";
  return h`<div class="card proof ${tone}">
<h3>Checks on ${SUBJECTS[subject]} ${badge(failed ? "Failed" : "Passed", tone)}</h3>
${checks.map((check) => drawCheck(check, check.phase))}
${note(h`Tree ${code(tree.slice(0, 12))}, in a fresh sandbox${reused && " of an earlier run"}.`)}
</div>`;
}

/** What is known of the run's change. */
export function drawProof(run: Run): Content {
  const proof = proofOf(run);
  if (proof.kind === "unverified") return run.change && note(h`<b>Not verified.</b>${draw([UNVERIFIED[proof.why]])}`);
  const { kind, pushedTree, repairs } = proof;
  const sentences = [
    ...(kind === "passed" ? [["The checks passed in a fresh sandbox."]] : objections(proof)),
    ...(pushedTree ? [["The pushed commit went on top of newer ones, and nothing was run on it."]] : []),
    ...(repairs > 0 ? [[`This was after ${count(repairs, "attempt")} at repair.`]] : []),
    ...observations(proof),
  ];
  return note(h`<b>${proofHeadline(proof)}.</b>${draw(sentences)}`, TONES[conclusionOf(proof) ?? "neutral"]);
}

function olderSubject(run: Run, tree: string): Subject {
  const contrast = run.all("tree.contrasted").find(({ old, withTests }) => tree === old || tree === withTests);
  return !contrast ? "change" : tree === contrast.old ? "base" : "new-tests";
}

function draw(sentences: readonly Sentence[]): Content {
  return sentences.map((sentence) => [
    " ",
    sentence.map((part) => (typeof part === "string" ? part : code(part.code))),
  ]);
}
