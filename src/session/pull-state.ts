import { needsDraft, proofOf } from "./proof.ts";
import type { Run } from "./run.ts";

/** How a pull request stands after a push. */
export interface PullState {
  /** The runs whose changes it has, oldest first. */
  readonly runs: readonly Run[];
  /** The last of them that was asked for, whose report speaks for the whole, and the automatic repairs since. */
  readonly reporting: readonly Run[];
  /** Whether the request is met in full. */
  readonly complete: boolean;
  /** Whether its tree is the one that the last run pushed, so that the run's proof holds for it. */
  readonly checked: boolean;
  readonly draft: boolean;
}

export function pullStateOf(runs: readonly Run[], tree: string | undefined): PullState {
  const latest = runs.at(-1);
  const asked = runs.findLastIndex(({ requests }) => requests.some(({ condition }) => condition?.kind !== "repair"));
  const reporting = runs.slice(Math.max(0, asked));
  const complete = latest !== undefined && !reporting.some(isPartial);
  const draft = !complete || needsDraft(proofOf(latest));
  return { runs, reporting, complete, checked: latest?.pushed?.tree === tree, draft };
}

export function isPartial({ ended }: Run): boolean {
  return ended?.outcome.kind === "finished" && ended.outcome.status === "partial";
}
