// What the worker saw when it ran `verify`. None of it comes from the model.

import {
  type Check,
  describeEnding,
  failureOf,
  type Proof,
  type Verification,
  type Verified,
} from "../../session/proof.ts";
import { abridge } from "../../session/shorten.ts";
import { code, fenced } from "../text/markdown.ts";
import { count } from "./phrases.ts";

const MAX_ROWS = 25;
const MAX_COMMAND_CHARS = 160;
const MAX_OUTPUT_CHARS = 3_000;

const UNVERIFIED = {
  unconfigured: "No `verify` commands are configured.",
  conflict: "The change does not apply without what `setup` changed, so there was no tree to check.",
  unfinished: "The run ended before `verify` had finished on this change.",
};

/** The commands, their exit codes and the tree, under a sentence that says what they prove. */
export function renderProof(proof: Proof): string {
  if (proof.kind === "unverified") return `This change is **not verified**. ${UNVERIFIED[proof.why]}`;
  const { failure, contrast, checks } = proof;
  const rows = checks
    .filter((check) => check.phase === "verify" || check === failure)
    .slice(-MAX_ROWS)
    .map((check) => `| ${command(check, true)} | ${check.timedOut ? "timed out" : (check.exitCode ?? "killed")} |`);
  return [
    verdict(proof),
    ["| Check | Exit code |", "|---|---|", ...rows].join("\n"),
    failure?.output.trim() && fenced(failure.output.slice(-MAX_OUTPUT_CHARS).trimEnd(), "text"),
    contrast && renderContrast(contrast),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Opens a pull request's description, since not every repository has drafts. */
export function failureWarning(failure: Check): string {
  const what = `${command(failure)} ${describeEnding(failure)}`;
  return `> [!WARNING]\n> **The checks failed:** ${what}. Treat this as a draft, whatever the report below says.`;
}

export function checkRunOf(proof: Verified): {
  conclusion: "success" | "failure" | "neutral";
  title: string;
  summary: string;
} {
  const summary = renderProof(proof);
  if (proof.kind === "failed") return { conclusion: "failure", title: "The checks failed", summary };
  if (proof.kind === "superseded") return { conclusion: "neutral", title: "This commit is not verified", summary };
  return { conclusion: "success", title: "The checks passed", summary };
}

function verdict({ tree, failure, pushedTree, repairs }: Verified): string {
  const after = repairs > 0 ? `, after ${count(repairs, "attempt")} at repair` : "";
  const where = `on tree ${code(tree)} in a fresh sandbox${after}`;
  const moved = pushedTree && `went on top of newer commits, so its tree is ${code(pushedTree)}`;
  if (failure) {
    const failed = `**The checks failed** ${where}: ${command(failure)} ${describeEnding(failure)}.`;
    return moved ? `${failed} The pushed commit ${moved}, on which nothing was run.` : failed;
  }
  if (!moved) return `**Verified.** The checks passed ${where}.`;
  return `The pushed commit is **not verified**. It ${moved}. These results are from before that, ${where}.`;
}

function renderContrast({ old, withTests }: NonNullable<Verified["contrast"]>): string {
  const failure = failureOf(withTests);
  // A failed install, or a command that was killed, does not show that a test caught anything.
  const caught = failure?.phase === "verify" && failure.exitCode !== null && !failure.timedOut;
  const finding = failureOf(old)
    ? "The old code failed already, so the comparison says nothing of the new tests."
    : caught
      ? "With the new tests it **fails before, passes after**."
      : failure
        ? "The new tests did not run to their end on the old code."
        : "The new tests pass on the old code too, so they do not show that the change is needed.";
  return `${finding}\n\n- Old code, ${seen(old)}\n- Old code with the new tests, ${seen(withTests)}`;
}

function seen(verification: Verification): string {
  const failure = failureOf(verification);
  const result = failure ? `${command(failure)} ${describeEnding(failure)}` : "every check exited with 0";
  return `tree ${code(verification.tree.slice(0, 12))}: ${result}.`;
}

function command({ command }: Check, cell = false): string {
  return code(abridge(command, MAX_COMMAND_CHARS), { cell });
}
