import type { NewCheckRun } from "../../github/api/check-runs.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { modelProse, placeFindings } from "./findings.ts";
import type { Report } from "./report.ts";
import { renderSummary, titleOf } from "./summary.ts";
import { reviewKey, survey } from "./survey.ts";

const NO_CHECK = "GitHub refused the check run. It takes an App's or a workflow's token with `checks: write`.";

export async function publishReview(job: Job, report: Report, base: string): Promise<void> {
  const { github, session, thread, start, redactor } = job;
  const found = await survey(job, base);
  const obstacle = found.posted ? undefined : await whyStale(job);
  if (obstacle) return session.record({ type: "review.dropped", reason: obstacle });

  const placed = placeFindings(report.findings, found, redactor);
  const open = found.earlier.filter(({ resolved }) => !resolved);
  const fixed = open.filter(({ id, changed }) => changed && report.fixed?.includes(id));
  const tally = { placed, fixed: fixed.length, open: open.length - fixed.length };
  const title = titleOf(tally);
  const summary = redactor.text(renderSummary(start.commit, modelProse(report.summary, redactor), tally, found));

  // The check turns green only once the review is out.
  const checked = await reportCheck(job, { conclusion: "neutral", title: "The review is not posted", summary });
  if (!checked) await notice(job, NO_CHECK);
  const { url } = await github.ensureReview(thread.number, {
    key: reviewKey(job),
    commit: start.commit,
    body: checked ? summary : `${summary}\n\n<sub>${NO_CHECK}</sub>`,
    comments: placed.comments,
  });
  for (const { id, path } of fixed) {
    if (!(await github.resolveReviewThread(id))) await notice(job, `GitHub would not resolve a thread on ${path}.`);
  }

  const concerns = placed.comments.length + placed.elsewhere.length + placed.repeats + tally.open;
  const conclusion = concerns > 0 || found.oversized || found.blind ? "neutral" : "success";
  if (checked) await reportCheck(job, { conclusion, title, summary: `[Read the review](${url}).\n\n${summary}` });
  await session.record({ type: "review.posted", title, url });
}

/** Resolves to whether GitHub took it. */
export async function reportCheck(
  { github, run, start }: Job,
  result: Pick<NewCheckRun, "conclusion" | "title" | "summary">,
): Promise<boolean> {
  const check = { key: `review-${run.id}`, name: "Countersign review", commit: start.commit, ...result };
  return (await github.ensureCheckRun(check)) !== undefined;
}

/** Git is asked for the head, since the API can lag behind a push. */
async function whyStale({ github, mirror, thread, start }: Job): Promise<string | undefined> {
  const ref = start.branch ? `refs/heads/${start.branch}` : `refs/pull/${thread.number}/head`;
  const [{ open }, tips] = await Promise.all([github.thread(thread.number), mirror.fetch([ref])]);
  if (!open) return "The pull request was closed meanwhile.";
  return tips.get(ref) === start.commit ? undefined : "A push overtook it. Ask again to have the new head reviewed.";
}
