import type { ChangedFile } from "../../git/pull-diff.ts";
import type { Label } from "../../github/api/triage.ts";
import { visible } from "../../github/text/markdown.ts";
import { element } from "../../session/element.ts";
import { quoteThread } from "../briefing/quotes.ts";
import type { Job } from "../job.ts";
import { quoteChange } from "./change.ts";
import type { Labels } from "./labels.ts";
import type { Candidate } from "./similar.ts";

const MAX_LABELS = 200;
const MAX_CANDIDATE_CHARS = 1_500;
const MAX_SHARED_PATHS = 10;
/** A thread is what triage judges, so it directs nothing, whoever wrote it. */
const NOBODY: ReadonlySet<string> = new Set();

/** What is triaged. An issue has no `files`. */
export interface Subject {
  readonly files?: readonly ChangedFile[];
  readonly labels: Labels;
}

export function triageBrief(job: Job, subject: Subject, candidates: readonly Candidate[]): string {
  const { thread, run } = job;
  const { allowed, others } = subject.labels;
  const typed = run.task?.condition ? undefined : run.task;
  const request = `Triage ${thread.pull ? "pull request" : "issue"} #${thread.number}, and end by calling report_triage.`;
  return [
    ...quoteSubject(job, subject),
    ...quoteCandidates(job, candidates),
    allowed.length > 0 ? `The labels that you may apply:\n${listLabels(allowed)}` : "You may apply no labels.",
    ...(others.length > 0 ? [`Labels that you may name too, as suggestions:\n${listLabels(others)}`] : []),
    element("request", { by: typed?.author.login }, `${request}\n${visible(typed?.text ?? "")}`),
  ].join("\n\n");
}

export function duplicatesBrief(job: Job, subject: Subject, candidates: readonly Candidate[]): string {
  const request = `Which of the candidates duplicate #${job.thread.number}? End by calling report_duplicates.`;
  return [...quoteSubject(job, subject), ...quoteCandidates(job, candidates), element("request", {}, request)].join(
    "\n\n",
  );
}

function listLabels(labels: readonly Label[]): string {
  return labels
    .slice(0, MAX_LABELS)
    .map(({ name, description }) => `- ${JSON.stringify(name)}${description ? `: ${description}` : ""}`)
    .join("\n");
}

function quoteSubject({ thread }: Job, { files }: Subject): string[] {
  return [quoteThread(thread, NOBODY).text, ...(files ? [quoteChange(files)] : [])];
}

function quoteCandidates({ thread }: Job, candidates: readonly Candidate[]): string[] {
  const quotes = candidates.map(({ number, author, title, body, shared }) => {
    const text = [
      `# ${visible(title)}`,
      visible(body).slice(0, MAX_CANDIDATE_CHARS),
      ...(shared.length > 0 ? [`Both change ${JSON.stringify(shared.slice(0, MAX_SHARED_PATHS))}`] : []),
    ].join("\n\n");
    return element(thread.pull ? "pull-request" : "issue", { number, by: author, trust: "untrusted" }, text);
  });
  return quotes.length > 0 ? ["These are candidates for duplicates:", ...quotes] : [];
}
