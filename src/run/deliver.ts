import { isRefusal } from "../github/api/errors.ts";
import { inert } from "../github/text/markdown.ts";
import { pullRequestBody } from "../github/words/receipt.ts";
import { EVERYTHING } from "../session/events.ts";
import { needsDraft, proofOf } from "../session/proof.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { reasonToHoldBack } from "./proof/failing-push.ts";
import { commitMessage, type Description, describeChange } from "./publish/commit-message.ts";
import { handOver, keepPatch } from "./publish/patch.ts";
import { pushChange } from "./publish/push.ts";
import { changeOf } from "./publish/staged-change.ts";
import { publicRun } from "./report/status-comment.ts";
import { transcriptUrl } from "./report/transcripts.ts";

const NO_CI =
  "This was pushed with GITHUB_TOKEN, so your workflows did not start by themselves. Approve or start them, or give the Action an App token.";

const CHECKS_FAILED = "The repository's `verify` commands failed on this change.";

/** Pushes the whole change. Resolves to a patch when it could not, or should not, be pushed. */
export async function deliver(job: Job): Promise<Uint8Array | undefined> {
  const { run } = job;
  const { ended, gated, merge } = run;
  if (!ended || !gated || gated.withheld.some(({ path }) => path === EVERYTHING)) return undefined;

  const change = await changeOf(job);
  if (!change || (change.from === change.to && !merge)) return undefined;
  const summary = ended.outcome.kind === "finished" ? ended.outcome.summary : "";
  const title = run.all("run.described").at(-1)?.title?.split("\n")[0];
  const description = describeChange(
    job.redactor.text(title ? `${title}\n\n${summary}` : summary),
    merge ? `Merge ${merge.branch}` : job.thread.title,
  );

  if (!run.pushed && !run.patch) {
    const host = new URL(job.repository.url).hostname;
    const credits = { requests: run.requests, host, transcript: transcriptUrl(job), self: await job.github.self() };
    // The report is the model's word, and stays in the history for good.
    const body = proofOf(run).kind === "failed" ? `${description.body}\n\n${CHECKS_FAILED}`.trim() : description.body;
    const message = commitMessage({ ...description, body }, credits, job.config.commit);
    const reason =
      reasonNotToPush(job) ??
      (await reasonToHoldBack(job)) ??
      (await pushChange(job, change, { message, date: ended.at }));
    if (reason) await keepPatch(job, change, reason);
  }
  if (!run.pushed) return run.patch && handOver(job, change);
  await openPullRequest(job, description);
  if (job.cannotStartCi) await notice(job, NO_CI);
  return undefined;
}

function reasonNotToPush({ run, start }: Job): string | undefined {
  if (run.ended?.outcome.kind !== "finished") return "The work is unfinished.";
  if (run.ended.outcome.status === "blocked") return "The task is blocked.";
  if (run.ended.outcome.status === "answered") return "An answer pushes nothing.";
  // On a branch here, workflows would run a stranger's code with this repository's secrets.
  if (start.fork) return "A fork's code is never pushed to this repository.";
  return undefined;
}

async function openPullRequest(job: Job, { subject }: Description): Promise<void> {
  const { run, github, lease, session, thread } = job;
  if (!run.pushed?.base || run.pull) return;
  const { branch: head, base, commit } = run.pushed;
  const body = pullRequestBody(publicRun(job), thread, transcriptUrl(job));
  try {
    const pull = await github.ensurePullRequest({
      head,
      base,
      commit,
      title: inert(subject),
      body,
      draft: needsDraft(proofOf(run)),
    });
    await lease.follow(pull.number);
    await session.record({ type: "pull.opened", ...pull });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await notice(job, `GitHub refused the pull request: ${(error as Error).message}`);
  }
}
