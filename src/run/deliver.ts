import { closingNothing } from "../github/text/markdown.ts";
import { blocks } from "../github/words/phrases.ts";
import { EVERYTHING } from "../session/events.ts";
import { proofOf } from "../session/proof.ts";
import { isPartial } from "../session/pull-state.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { reasonToHoldBack } from "./proof/failing-push.ts";
import { commitMessage, type Description, describeChange } from "./publish/commit-message.ts";
import { handOver, keepPatch } from "./publish/patch.ts";
import { showInPullRequest } from "./publish/pull-request.ts";
import { pushChange } from "./publish/push.ts";
import { changeOf } from "./publish/staged-change.ts";
import { publicRun } from "./report/shown.ts";
import { transcriptUrl } from "./report/transcripts.ts";

const NO_CI =
  "This was pushed with GITHUB_TOKEN, so your workflows did not start by themselves. Approve or start them, or give the Action an App token.";

const PARTIAL = "This does only part of what was asked.";
const CHECKS_FAILED = "The repository's `verify` commands failed on this change.";

/** Pushes the whole change. Resolves to a patch when it could not, or should not, be pushed. */
export async function deliver(job: Job): Promise<Uint8Array | undefined> {
  const { run } = job;
  const { ended, gated, merge } = run;
  if (!ended || !gated || gated.withheld.some(({ path }) => path === EVERYTHING)) return undefined;

  const change = await changeOf(job);
  if (!change || (change.from === change.to && !merge)) return undefined;
  const fallback = job.redactor.text(merge ? `Merge ${merge.branch}` : job.thread.title);
  // A subject that happens to be the request's wording still names the change better than a link would.
  const { subject } = describeChange(publicRun(job), fallback);
  const description = { ...describeChange(publicRun(job, "git"), fallback), subject };

  if (!run.pushed && !run.patch) {
    const message = await messageOf(job, description);
    const reason =
      reasonNotToPush(job) ??
      (await reasonToHoldBack(job)) ??
      (await pushChange(job, change, { message, date: ended.at }));
    if (reason) await keepPatch(job, change, reason);
  }
  if (!run.pushed) return run.patch && handOver(job, change);
  await showInPullRequest(job, description.subject);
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

async function messageOf(job: Job, { subject, body }: Description): Promise<string> {
  const { run, repository, github, config } = job;
  const host = new URL(repository.url).hostname;
  const credits = { requests: run.requests, host, transcript: transcriptUrl(job), self: await github.self() };
  // The report is the model's word, and stays in the history for good.
  const cautions = [isPartial(run) && PARTIAL, proofOf(run).kind === "failed" && CHECKS_FAILED];
  const message = commitMessage({ subject, body: blocks(body, ...cautions) }, credits, config.commit);
  // A repository's template may have a closing keyword of its own.
  return isPartial(run) ? closingNothing(message) : message;
}
