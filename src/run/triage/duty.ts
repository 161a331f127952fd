import type { Crew } from "../../agent/agent.ts";
import { isRefusal, unlessRefused } from "../../github/api/errors.ts";
import { canWrite } from "../../github/api/roles.ts";
import { visible } from "../../github/text/markdown.ts";
import type { Findings } from "../../github/words/triage.ts";
import type { Duty } from "../duty.ts";
import { examine } from "../examine.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { githubTools } from "../tools/github.ts";
import { type Subject, triageBrief } from "./briefs.ts";
import { sizeOf } from "./change.ts";
import { findDuplicates } from "./duplicates.ts";
import { chooseLabels, sortLabels } from "./labels.ts";
import { headOf, reasonToSkip } from "./memory.ts";
import { triageReporter } from "./reporter.ts";
import { reportTriage, triageReport } from "./reports.ts";
import { suggestReviewers } from "./reviewers.ts";
import { among, type Candidate, findCandidates } from "./similar.ts";

/** A first look at a pull request or an issue. All that it changes is one comment, and the labels. */
export const triageDuty: Duty = {
  async perform(job, { signal }, asker) {
    const { github, run, request, thread, config } = job;
    const reason = request.condition && !run.prepared && (await reasonToSkip(job));
    if (reason) return { kind: "finished", summary: reason, skipped: true };

    const subject = await readSubject(job);
    // A pull request's candidates are for `duplicate-pr` to judge.
    const candidates = thread.pull ? [] : await findCandidates(github, thread, []);
    return examine(
      { ...job, config: { ...config, budget: config.triage.budget } },
      {
        agent: "triage",
        tools: [...githubTools(github), reportTriage],
        asker,
        signal,
        async brief() {
          const byWriter = canWrite(await github.role(thread.author));
          return { type: "message", text: triageBrief(job, subject, candidates), request, byWriter };
        },
        async complete(crew, { result }) {
          const findings = await actOn(job, crew, { subject, candidates, result });
          return { kind: "finished", summary: findings.summary, result: findings };
        },
      },
    );
  },

  deliver: async () => undefined,
  reporter: triageReporter,
};

async function readSubject(job: Job): Promise<Subject> {
  const { github, mirror, config, thread } = job;
  const labels = sortLabels(config, (await github.triage.labels().catch(unlessRefused)) ?? []);
  if (!thread.pull) return { labels };
  const [base, head] = [thread.pull.base.commit, headOf(job)];
  await mirror.ensure([base, head]);
  return { labels, files: await mirror.pullDiff(base, head) };
}

/** Holds the model's report to what it may do, applies its labels, and adds what needs no model. */
async function actOn(
  job: Job,
  crew: Crew,
  { subject, candidates, result }: { subject: Subject; candidates: readonly Candidate[]; result: unknown },
): Promise<Findings> {
  const { files } = subject;
  const report = triageReport.parse(result);
  const duplicates = files ? await findDuplicates(job, crew, subject) : among(candidates, report.duplicates);
  const change = files && { size: sizeOf(files), reviewers: await suggestReviewers(job, files) };
  const { labels, refused } = chooseLabels(report.labels, subject.labels);
  crew.signal.throwIfAborted();
  return {
    head: headOf(job),
    summary: report.summary,
    risk: report.risk,
    labels: await apply(job, labels),
    refused,
    missingTests: Boolean(files && report.missingTests),
    missingDescription: Boolean(report.missingDescription) || visible(job.thread.body).trim() === "",
    duplicates,
    ...change,
  };
}

/** Resolves to those of the labels that the thread now has. */
async function apply(job: Job, labels: string[]): Promise<string[]> {
  const { github, thread } = job;
  const fresh = labels.filter((label) => !thread.labels.includes(label));
  try {
    if (fresh.length > 0) await github.triage.addLabels(thread.number, fresh);
    return labels;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await notice(job, `GitHub refused to add ${fresh.join(", ")}. Check that I may write issues and pull requests.`);
    return labels.filter((label) => !fresh.includes(label));
  }
}
