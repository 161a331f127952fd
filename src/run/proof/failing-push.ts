import { type Asking, ask } from "../../agent/ask.ts";
import { isApproval } from "../../session/ask.ts";
import { describeEnding, proofOf } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import { ownRoute } from "../publish/routes.ts";
import type { Blame } from "./prove.ts";

const MAX_OUTPUT_CHARS = 6_000;

/** A new pull request can be a draft. A branch that people already work on has no such state, so they are asked. */
export async function askToPush(job: Job, asking: Asking, { tree, check }: Blame): Promise<void> {
  const route = await ownRoute(job);
  if (!route) return;
  const output = job.redactor.text(check.output).slice(-MAX_OUTPUT_CHARS).trimEnd();
  const text = `Branch: ${route.branch}\nTree: ${tree}\n\n$ ${check.command}\n${output}\n[It ${describeEnding(check)}.]`;
  await ask(asking, { occasion: occasionOf(tree), kind: "push", needs: [], shown: { form: "output", text } });
}

/** Why a change whose checks failed may not be pushed, if it may not. */
export async function reasonToHoldBack(job: Job): Promise<string | undefined> {
  const proof = proofOf(job.run);
  if (proof.kind === "unverified") {
    return proof.why === "unfinished" ? "What is left to publish is not the tree that was verified." : undefined;
  }
  if (proof.kind !== "failed") return undefined;
  const asked = [...job.run.asks.values()].findLast(({ ask }) => ask.occasion === occasionOf(proof.tree));
  if (isApproval(asked?.answer) || !(asked || (await ownRoute(job)))) return undefined;
  return "Pushing a change whose checks failed needs an approval, and none was given.";
}

function occasionOf(tree: string): string {
  return `push ${tree}`;
}
