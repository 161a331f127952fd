import type { Log } from "../run/ports.ts";
import { outcomeOf, verdictOf } from "../session/verdict.ts";
import { intentLabel } from "./labels.ts";
import type { Observer } from "./watch.ts";

const LAST_LINES = { closed: "Run ended", parked: "Run parked", queued: "Run queued", interrupted: "Run interrupted" };

/** A line as a worker takes a run up, and one as it leaves it. Neither holds anything that was said in the run. */
export function runLog(log: Log): Observer {
  return ({ run, ids, resumed }) => {
    log.info({ ...ids, intent: intentLabel(run) }, resumed ? "Run resumed" : "Run started");
    return {
      entry(entry) {
        if (entry.type === "run.setback") log.warn({ ...ids, reason: entry.error }, "Run set back");
      },
      end(ending, at) {
        const verdict = run.closed && verdictOf(run);
        const facts = {
          outcome: verdict && outcomeOf(verdict),
          verdict: verdict?.kind,
          asks: ending === "parked" ? run.pendingAsks.map(({ ask }) => ask.id) : undefined,
          commit: run.pushed?.commit,
          pull: run.pull?.number,
          steps: run.totals.steps,
          usd: Number(run.totals.cost.toFixed(6)),
          workedMs: run.workedMs(at.getTime()),
        };
        log.info({ ...ids, ...facts }, LAST_LINES[ending]);
      },
    };
  };
}
