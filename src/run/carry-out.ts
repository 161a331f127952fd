import { type Asking, ask, judge, Parked } from "../agent/ask.ts";
import type { Outcome, SessionEvent } from "../session/events.ts";
import { ThreadAsks } from "./asks.ts";
import { primaryPolicy } from "./assemble.ts";
import { conduct } from "./conduct.ts";
import { deliver } from "./deliver.ts";
import { endRun, stopEvents } from "./ending.ts";
import { makeFolder, removeFolder } from "./folder.ts";
import { InboxWatch, Stopped } from "./inbox.ts";
import type { Assignment, Job } from "./job.ts";
import { notice, prepare } from "./prepare.ts";
import { gateChange } from "./publish-gate.ts";
import { StatusComment } from "./status-comment.ts";
import { keepTranscript } from "./transcripts.ts";

/**
 * Takes a run from wherever its journal ends to its receipt, or until it parks. It rejects only when the run
 * should be taken up again: the lease, the journal or GitHub failed.
 */
export async function carryOut(assignment: Assignment): Promise<void> {
  const { run } = assignment;
  await makeFolder(assignment);
  const status = new StatusComment(assignment);
  try {
    const job = run.ended ? run.start && (await prepare(assignment)) : await perform(assignment);
    if (!run.ended) return;

    if (job) await wrapUp(job);
    await report(assignment, status, job, job && (await deliver(job)));
  } finally {
    await status.close();
    await removeFolder(assignment);
  }
}

/** Closes a run that cannot be carried out, with a receipt that says so. Its checkpoints stay, for `retry`. */
export async function abandon(assignment: Assignment, reason: string): Promise<void> {
  if (assignment.run.ended) await notice(assignment, `Delivery was given up; \`/agent retry\` tries again. ${reason}`);
  else await endRun(assignment, [{ type: "run.ended", outcome: { kind: "failed", reason } }]);
  await report(assignment, new StatusComment(assignment));
}

async function report(assignment: Assignment, status: StatusComment, job?: Job, patch?: Uint8Array): Promise<void> {
  const transcript = await keepTranscript(assignment, job, patch);
  await status.finish({ repository: job?.repository, transcript, patch });
  await assignment.session.record({ type: "run.closed", transcript: transcript.url });
}

/** Lets the agent work, and journals how that ended. Resolves to nothing when the run could not be prepared. */
async function perform(assignment: Assignment): Promise<Job | undefined> {
  const { session, run, lease, log } = assignment;
  const inbox = new InboxWatch(assignment);
  let job: Job | undefined;
  let ending: SessionEvent[] | undefined;
  try {
    job = await prepare(assignment);
    ending = [{ type: "run.ended", outcome: await workAndGate(job, inbox) }];
  } catch (error) {
    lease.signal.throwIfAborted();
    // A run that has been prepared before can be again, so this is an outage. It need not cost the work.
    if (!job && run.start) throw error;
    if (inbox.signal.reason instanceof Stopped) {
      ending = stopEvents(assignment, inbox.signal.reason.request, inbox.seen);
    } else if (!(error instanceof Parked)) {
      log.warn({ err: error, run: run.id }, "The run failed");
      ending = [{ type: "run.ended", outcome: { kind: "failed", reason: (error as Error).message } }];
    }
  } finally {
    await inbox.close();
  }

  if (ending) await endRun(assignment, ending);
  else await session.record({ type: "run.parked" });
  return job;
}

async function workAndGate(job: Job, inbox: InboxWatch): Promise<Outcome> {
  const asker = new ThreadAsks(job);
  inbox.forwardTo((requests) => asker.review(requests));
  const outcome = await conduct(job, inbox, asker);
  if (outcome.kind !== "finished") return outcome;

  const asking: Asking = { ...job, asker, policy: primaryPolicy(job), signal: inbox.signal };
  await gateChange(job, {
    judge: (need) => judge(asking, need),
    ask: (needs, shown) => ask(asking, { occasion: "publish", kind: "publish", needs, shown }),
  });
  return outcome;
}

/** Unfinished work is gated too, though nobody is asked about it. */
async function wrapUp(job: Job): Promise<void> {
  const policy = primaryPolicy(job);
  if (!job.run.gated) await gateChange(job, { judge: (need) => judge({ ...job, policy }, need) });
  await new ThreadAsks(job).review([]);
}
