// A pull request's failed checks, as the model reads them.

import type { FailedCheck } from "../../github/api/failed-checks.ts";
import { element } from "../../session/element.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { rethrowOutage } from "../setback.ts";
import { named, type Quote } from "./quotes.ts";

const MAX_CHECKS = 30;
/** A matrix fails the same way many times over, so only the first few get their annotations and log. */
const MAX_DETAILED = 5;
const MAX_SUMMARY_CHARS = 1500;
const MAX_ANNOTATION_CHARS = 4000;

/** Those that the model has not been told of. A check that fails later, or again, is new. */
export async function quoteRedChecks(job: Job): Promise<Quote[]> {
  const { thread, start, github, session, run } = job;
  if (!thread.pull || !thread.open) return [];
  // Inherited changes start from an older commit.
  const commit = run.inheritedFrom ? thread.pull.head.commit : start.commit;
  const failures = await github.failures(commit, (error) => rethrowOutage(job, error));
  const gaps = new Set(failures.gaps);

  const listed = failures.checks.slice(0, MAX_CHECKS);
  const quotes = await Promise.all(
    listed
      .filter(({ id }) => !session.history.quoted.has(id))
      .map(async (check, index): Promise<Quote> => {
        const details = index < MAX_DETAILED ? await check.details() : undefined;
        for (const gap of details?.gaps ?? []) gaps.add(gap);
        const attributes = { name: check.name, conclusion: check.conclusion, commit, trust: "untrusted" };
        return { name: check.id, text: element("failed-check", attributes, describe(check, details)) };
      }),
  );

  // Where nothing is known to have failed, a gap is not worth a line in every receipt.
  if (listed.length > 0 || run.task?.condition?.kind === "repair") for (const gap of gaps) await notice(job, gap);
  const omitted = failures.checks.length - listed.length;
  const notes = [...(omitted > 0 ? [`${omitted} more checks failed.`] : []), ...gaps];
  return [...quotes, ...notes.map((note) => named(`(On commit ${commit.slice(0, 7)}: ${note})`))];
}

function describe({ summary }: FailedCheck, details: Awaited<ReturnType<FailedCheck["details"]>> | undefined): string {
  const annotations = clip(details?.annotations.join("\n") ?? "", MAX_ANNOTATION_CHARS);
  return [
    clip(summary, MAX_SUMMARY_CHARS),
    annotations && `Annotations:\n${annotations}`,
    details?.log && `Log:\n${details.log}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit)}\n(The rest is left out.)`;
}
