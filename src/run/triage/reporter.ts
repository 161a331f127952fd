import { isRefusal } from "../../github/api/errors.ts";
import { renderStamp, TRIAGE_KEY } from "../../github/api/triage-stamp.ts";
import type { Delivery } from "../../github/words/receipt.ts";
import { findingsOf, renderTriage } from "../../github/words/triage.ts";
import type { Reporter } from "../duty.ts";
import type { Assignment } from "../job.ts";
import { publicRun } from "../report/shown.ts";
import { restamp } from "./memory.ts";

/** A thread's one triage comment, which each run rewrites. A run that nobody asked for shows no progress. */
export function triageReporter(assignment: Assignment): Reporter {
  const { github, request, run, lease, log } = assignment;

  async function write(delivery?: Delivery): Promise<void> {
    const shown = publicRun(assignment);
    const stamp = restamp(await github.triage.stamp(request.thread), run, findingsOf(run)?.head);
    lease.signal.throwIfAborted();
    const body = `${renderTriage(shown, delivery?.transcript ?? {})}\n\n${renderStamp(stamp)}`;
    await github.ensureComment({ thread: request.thread }, { key: TRIAGE_KEY, body, courtesy: !delivery });
  }

  const showing =
    run.ended || request.condition
      ? undefined
      : write().catch((error) => log.warn({ err: error }, "Could not update the triage comment"));

  return {
    async finish(delivery) {
      await showing;
      // Nobody asked for it and it cost nothing, so only a failure is worth a comment.
      if (request.condition && !run.prepared && run.ended?.outcome.kind !== "failed") return;
      try {
        await write(delivery);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        log.error({ err: error, run: run.id }, "GitHub refused the triage comment");
      }
    },
    close: async () => showing,
  };
}
