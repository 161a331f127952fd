import { type Asker, type Asking, askTogether, judge } from "../agent/ask.ts";
import type { Environment } from "../environment/environment.ts";
import { unlessRefused } from "../github/api/errors.ts";
import type { Outcome, Withheld } from "../session/events.ts";
import { NO_THREAD } from "../session/request.ts";
import { finalVerdict, isForPushing } from "../session/verdict.ts";
import { primaryPolicy } from "./assemble.ts";
import { type Briefing, conduct } from "./conduct.ts";
import { deliver } from "./deliver.ts";
import type { Duty } from "./duty.ts";
import type { InboxWatch } from "./inbox.ts";
import type { Job } from "./job.ts";
import { reportCheckRun } from "./proof/check-run.ts";
import { askToPush } from "./proof/failing-push.ts";
import { proposeTree, proveChange, requestRepair } from "./proof/prove.ts";
import { type Gate, gateChange } from "./publish/gate.ts";
import { askForReview } from "./report/requesters.ts";
import { StatusComment } from "./report/status-comment.ts";
import { replyToThreads } from "./report/thread-replies.ts";

/** What a special task, such as `/agent setup`, adds to an ordinary one. */
export interface TaskKind extends Briefing {
  /** Further reasons why the change may not be published. */
  objections?(): Promise<readonly Withheld[]>;
  /** The environment that the change is verified in, where that is not the repository's. */
  environment?(): Promise<Environment | undefined>;
}

/** A task or a plan: work in the repository, whose changes become a commit. */
export const taskDuty: Duty = {
  perform: performTask,
  deliver: deliverTask,
  reporter: (assignment) => new StatusComment(assignment),
};

export async function performTask(job: Job, inbox: InboxWatch, asker: Asker, kind: TaskKind = {}): Promise<Outcome> {
  for (;;) {
    const outcome = await conduct(job, inbox, asker, kind);
    if (!isForPushing(outcome)) return outcome;

    const asking: Asking = { ...job, asker, policy: primaryPolicy(job), signal: inbox.signal };
    const mending = await gateChange(job, {
      objections: kind.objections,
      judge: (need) => judge(asking, need),
      ask: (parts) =>
        askTogether(
          asking,
          parts.map((part) => ({ occasion: "publish", kind: "publish", ...part })),
        ),
    });
    if (mending) continue;
    if (job.run.withholds) return outcome;
    const failure = await proveChange(await forProof(job, kind), inbox.signal);
    if (failure && (await requestRepair(job, failure))) continue;
    if (failure) await askToPush(job, asking, failure);
    return outcome;
  }
}

export async function deliverTask(job: Job, kind: TaskKind = {}): Promise<Uint8Array | undefined> {
  // Unfinished work is gated too, though nobody is asked about it.
  const policy = primaryPolicy(job);
  const gate: Gate = { objections: kind.objections, judge: (need) => judge({ ...job, policy }, need) };
  if (!job.run.gated) await gateChange(job, gate);
  if (!job.run.withholds) await proposeTree(await forProof(job, kind));
  const patch = await deliver(job);
  await reportCheckRun(job);
  await replyToThreads(job);
  await askForReview(job);
  await closeHoldingIssue(job);
  return patch;
}

async function forProof(job: Job, kind: TaskKind): Promise<Job> {
  return { ...job, environment: (await kind.environment?.()) ?? job.environment };
}

/** An issue that only held a workflow step's asks is done with, unless there is work to retry or to merge. */
async function closeHoldingIssue({ run, request, github, repository }: Job): Promise<void> {
  const holds = run.task?.thread === NO_THREAD && run.thread && request.step;
  const { kind, status } = finalVerdict(run);
  const remains =
    status !== "finished" || (run.undelivered && kind !== "answered") || run.pushed?.base === repository.defaultBranch;
  if (holds && !remains) await github.closeIssue(run.thread).catch(unlessRefused);
}
