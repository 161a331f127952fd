import type { Repository } from "../src/github/types.ts";
import { renderStatus } from "../src/github/words/status.ts";
import type { Request } from "../src/session/request.ts";
import { Run } from "../src/session/run.ts";
import { explain, outcomeOf, verdictOf } from "../src/session/verdict.ts";
import type { Visited } from "./ports.ts";
import { type Outputs, type Result, skipped } from "./result.ts";

interface Setting {
  readonly repository: Repository;
  readonly trigger: Request;
  /** The file on the runner, for a transcript that is on no branch. */
  keptTranscript(run: Run): string | undefined;
}

/** A job can work on several runs. Its outputs are those of the run that its own request is part of, or of the last. */
export function resultOf(visited: Visited, { repository, trigger, keptTranscript }: Setting): Result {
  const runs = runsWorkedOn(visited);
  const run = runs.find(({ requests }) => requests.some(({ key }) => key === trigger.key)) ?? runs.at(-1);
  if (!run) return skipped("No run was started or resumed in this job.");
  const failing = runs.find(
    (each) => (each.closed || !each.pushed) && ["failed", "out-of-budget"].includes(endingOf(each).outcome),
  );
  return {
    outputs: {
      ...endingOf(run),
      commit: run.pushed?.commit,
      "pull-request": run.pull?.number.toString(),
      transcript: run.closed?.transcript ?? keptTranscript(run),
      cost: run.totals.unpriced ? undefined : run.totals.cost.toFixed(4),
    },
    receipts: runs.map((each) => renderStatus(each, repository)),
    problem: failing && endingOf(failing).summary,
  };
}

function runsWorkedOn({ entries, before }: Visited): Run[] {
  const worked = new Set<Run>();
  let run: Run | undefined;
  for (const entry of entries) {
    if (entry.type === "run.started") run = new Run(entry, run);
    if (!run || run.closed) continue;
    run.apply(entry);
    if (entry.position > before) worked.add(run);
  }
  return [...worked];
}

function endingOf(run: Run): Pick<Outputs, "outcome" | "summary" | "json"> {
  if (run.parked) {
    const places = run.pendingAsks.map(({ ask, comment }) => comment?.url ?? ask.id);
    return { outcome: "parked", summary: `Waiting for an answer: ${places.join(", ")}` };
  }
  if (!run.closed) return { outcome: "failed", summary: "The run was interrupted. The thread's next job takes it up." };
  const verdict = verdictOf(run);
  const result = run.ended?.outcome.kind === "finished" ? run.ended.outcome.result : undefined;
  return { outcome: outcomeOf(verdict) as Outputs["outcome"], summary: explain(verdict), json: JSON.stringify(result) };
}
