import { Parked } from "../agent/ask.ts";
import { rateLimitIn } from "../github/api/rate-limit.ts";
import type { Outcome, SessionEvent } from "../session/events.ts";
import { isOutage } from "../session/outage.ts";
import { asksForSetup, isUnasked } from "../session/request.ts";
import { ThreadAsks } from "./asks/thread-asks.ts";
import { DUTIES } from "./duties.ts";
import type { Duty, Reporter } from "./duty.ts";
import { endRun, stopEvents } from "./ending.ts";
import { makeFolder, removeFolder } from "./folder.ts";
import { InboxWatch, Stopped } from "./inbox.ts";
import type { Assignment, Job } from "./job.ts";
import { setupDuty } from "./kinds/setup/duty.ts";
import { notice, prepare } from "./prepare.ts";
import { keepTranscript } from "./report/transcripts.ts";
import { dailyStop } from "./settings/limits.ts";

/**
 * Takes a run from wherever its journal ends to its receipt, or until it parks. It rejects only when the run
 * should be taken up again: the lease or the journal failed, or there is an outage.
 */
export async function carryOut(assignment: Assignment): Promise<void> {
  const { run } = assignment;
  await makeFolder(assignment);
  const status = dutyOf(assignment).reporter(assignment);
  try {
    const job = run.ended ? run.start && (await prepare(assignment)) : await perform(assignment, status);
    if (!run.ended) return;

    if (job) await new ThreadAsks(job).review([]);
    await report(assignment, status, job, job && (await dutyOf(job).deliver(job)));
  } finally {
    await status.close();
    await removeFolder(assignment);
  }
}

/** Closes a run that cannot be carried out, with a receipt that says so. Its checkpoints stay, for `retry`. */
export async function abandon(assignment: Assignment, reason: string): Promise<void> {
  if (assignment.run.ended) await notice(assignment, `Delivery was given up; \`/agent retry\` tries again. ${reason}`);
  else await endRun(assignment, [{ type: "run.ended", outcome: { kind: "failed", reason } }]);
  await report(assignment, dutyOf(assignment).reporter(assignment));
}

async function report(assignment: Assignment, status: Reporter, job?: Job, patch?: Uint8Array): Promise<void> {
  const outcome = assignment.run.ended?.outcome;
  const skipped = outcome?.kind === "finished" && outcome.skipped;
  const transcript = skipped ? {} : await keepTranscript(assignment, job, patch);
  await status.finish({ repository: job?.repository, transcript, patch });
  await assignment.session.record({ type: "run.closed", transcript: transcript.url });
}

/** Lets the agent work, and journals how that ended. Resolves to nothing when the run could not be prepared, or is handed over. */
async function perform(assignment: Assignment, status: Reporter): Promise<Job | undefined> {
  const { session, run, lease, log } = assignment;
  const refused = await refusalToBegin(assignment);
  if (refused) return void (await endRun(assignment, [{ type: "run.ended", outcome: refused }]));
  const inbox = new InboxWatch(assignment);
  let job: Job | undefined;
  let ending: SessionEvent[] | undefined;
  try {
    job = await prepare(assignment);
    const asker = new ThreadAsks(job);
    inbox.forwardTo((requests) => asker.review(requests));
    ending = [{ type: "run.ended", outcome: await dutyOf(job).perform(job, inbox, asker) }];
  } catch (error) {
    // Whatever failed may have been ended by the shutdown. A true fault will show again on the next worker.
    if (lease.leaving?.aborted) {
      await session.record({ type: "run.parked", handedOver: true });
      return undefined;
    }
    lease.signal.throwIfAborted();
    // A run that has been prepared before can be again, so this is an outage. It need not cost the work.
    if (!job && run.start) throw error;
    if (inbox.signal.reason instanceof Stopped) {
      ending = stopEvents(assignment, inbox.signal.reason.request, inbox.seen);
    } else if (rateLimitIn(error) || isOutage(error)) {
      throw error;
    } else if (!(error instanceof Parked)) {
      log.warn({ err: error, run: run.id }, "The run failed");
      ending = [{ type: "run.ended", outcome: { kind: "failed", reason: (error as Error).message } }];
    }
  } finally {
    await inbox.close();
  }

  if (ending) await endRun(assignment, ending);
  else {
    // Nobody writes the status of a parked run, so it must say what the run waits for by then.
    await status.close();
    await session.record({ type: "run.parked" });
  }
  return job;
}

/** Strangers can cause a triage or a review, so those that nobody asked for are skipped without a word. */
async function refusalToBegin(assignment: Assignment): Promise<Outcome | undefined> {
  const { run, request } = assignment;
  const outcome = run.prepared ? undefined : await dailyStop(assignment);
  if (outcome?.kind !== "out-of-budget" || !run.aside || !isUnasked(request)) return outcome;
  return { kind: "finished", summary: `The operator allows ${outcome.limit}.`, skipped: true };
}

function dutyOf({ run }: Assignment): Duty {
  const duty = asksForSetup(run.task) ? setupDuty : DUTIES[run.task?.intent ?? "task"];
  if (!duty) throw new Error(`Run ${run.id} is of a kind that this version does not know.`);
  return duty;
}
