import { mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { closeCalls, RUN_OVER } from "../agent/calls.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Run } from "../session/run.ts";
import { conduct } from "./conduct.ts";
import { deliver } from "./deliver.ts";
import { InboxWatch, Stopped } from "./inbox.ts";
import type { Assignment, Desk, Job } from "./job.ts";
import { prepare } from "./prepare.ts";
import { StatusComment } from "./status-comment.ts";
import { keepTranscript } from "./transcripts.ts";

/**
 * Takes a run from wherever its journal ends to its receipt. It rejects only when the run should be taken up
 * again: the lease or the journal failed, or the receipt could not be posted.
 */
export async function carryOut(desk: Desk, run: Run): Promise<void> {
  const [request] = run.requests;
  if (!request) throw new Error(`Run ${run.id} was not started from GitHub.`);
  const assignment: Assignment = { ...desk, run, request, folder: await makeFolder(desk.data, run.id) };
  const status = new StatusComment(assignment);
  try {
    const job = run.ended ? await reopen(assignment) : await perform(assignment);
    const patch = job && (await deliver(job));
    const transcript = await keepTranscript(assignment, job, patch);
    await status.finish({ repository: job?.repository, transcript, patch });
    await desk.session.record({ type: "run.closed", transcript: transcript.url });
  } finally {
    await status.close();
    await remove(assignment.folder);
  }
}

async function reopen(assignment: Assignment): Promise<Job | undefined> {
  return assignment.run.start && prepare(assignment);
}

/** Lets the agent work, and journals how that ended. Resolves to nothing when the run could not be prepared. */
async function perform(assignment: Assignment): Promise<Job | undefined> {
  const { session, lease, log } = assignment;
  const inbox = new InboxWatch(assignment);
  let job: Job | undefined;
  let ending: SessionEvent[];
  try {
    job = await prepare(assignment);
    ending = [{ type: "run.ended", outcome: await conduct(job, inbox) }];
  } catch (error) {
    lease.signal.throwIfAborted();
    if (inbox.signal.reason instanceof Stopped) {
      ending = stopped(inbox, inbox.signal.reason);
    } else {
      log.warn({ err: error, run: assignment.run.id }, "The run failed");
      ending = [{ type: "run.ended", outcome: { kind: "failed", reason: (error as Error).message } }];
    }
  } finally {
    await inbox.close();
  }
  await closeCalls(session, RUN_OVER);
  await session.record(...ending);
  return job;
}

function stopped(inbox: InboxWatch, { request }: Stopped): SessionEvent[] {
  const withdrawn = inbox.tasksBefore(request).map(
    (task): SessionEvent => ({
      type: "notice",
      text: `A waiting request by ${task.author.login} was withdrawn too.`,
      request: task,
    }),
  );
  return [...withdrawn, { type: "run.ended", outcome: { kind: "cancelled", by: request.author.login }, request }];
}

/** Also clears away what an earlier worker on this machine left of the same run. */
async function makeFolder(data: string, run: string): Promise<string> {
  const runs = join(data, "runs");
  await mkdir(runs, { recursive: true });
  for (const name of await readdir(runs)) if (name.startsWith(`${run}-`)) await remove(join(runs, name));
  return mkdtemp(join(runs, `${run}-`));
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
