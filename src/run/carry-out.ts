import { mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Asking, ask, judge, Parked } from "../agent/ask.ts";
import type { Outcome, SessionEvent } from "../session/events.ts";
import { ThreadAsks } from "./asks.ts";
import { policyFor } from "./assemble.ts";
import { conduct } from "./conduct.ts";
import { deliver } from "./deliver.ts";
import { endRun, stopEvents } from "./ending.ts";
import { InboxWatch, Stopped } from "./inbox.ts";
import type { Assignment, Job } from "./job.ts";
import { prepare } from "./prepare.ts";
import { gateChange } from "./publish-gate.ts";
import { StatusComment } from "./status-comment.ts";
import { keepTranscript } from "./transcripts.ts";

/**
 * Takes a run from wherever its journal ends to its receipt, or until it parks. It rejects only when the run
 * should be taken up again: the lease, the journal or GitHub failed.
 */
export async function carryOut(assignment: Assignment): Promise<void> {
  const { run, session } = assignment;
  await makeFolder(assignment);
  const status = new StatusComment(assignment);
  try {
    const job = run.ended ? run.start && (await prepare(assignment)) : await perform(assignment);
    if (!run.ended) return;

    if (job) await wrapUp(job);
    const patch = job && (await deliver(job));
    const transcript = await keepTranscript(assignment, job, patch);
    await status.finish({ repository: job?.repository, transcript, patch });
    await session.record({ type: "run.closed", transcript: transcript.url });
  } finally {
    await status.close();
    await remove(assignment.folder);
  }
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

  const asking: Asking = { ...job, asker, policy: policyFor(job.config, job.engine), signal: inbox.signal };
  await gateChange(job, {
    judge: (need) => judge(asking, need),
    ask: (needs, shown) => ask(asking, { occasion: "publish", kind: "publish", needs, shown }),
  });
  return outcome;
}

/** Unfinished work is gated too, though nobody is asked about it. */
async function wrapUp(job: Job): Promise<void> {
  const policy = policyFor(job.config, job.engine);
  if (!job.run.gated) await gateChange(job, { judge: (need) => judge({ ...job, policy }, need) });
  await new ThreadAsks(job).review([]);
}

/** Also clears away what an earlier worker on this machine left of the same run. */
async function makeFolder({ folder, run }: Assignment): Promise<void> {
  const runs = dirname(folder);
  await mkdir(runs, { recursive: true });
  for (const name of await readdir(runs)) if (name.startsWith(`${run.id}-`)) await remove(join(runs, name));
  await mkdir(folder, { mode: 0o700 });
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
