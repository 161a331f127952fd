// What our earlier reviews found, and where that is now.

import { structuredPatch } from "diff";
import type { ChangedFile } from "../../git/pull-diff.ts";
import type { ReviewThread } from "../../github/api/review-threads.ts";
import type { PostedReview } from "../../github/api/reviews.ts";
import type { Job } from "../job.ts";
import { rethrowOutage } from "../setback.ts";

export interface Lines {
  readonly startLine: number;
  readonly line: number;
}

/** Its path and lines are the head's. */
export interface EarlierFinding extends ReviewThread {
  /** Whether its lines were edited, or others put next to them. False as well when that cannot be told. */
  readonly changed: boolean;
}

const MAX_FINDINGS = 100;
/** The comparison takes time by the square of this. */
const MAX_EDITS = 2_000;

/** Resolves to nothing when GitHub will not list the threads. */
export async function earlierFindings(
  job: Job,
  reviews: readonly PostedReview[],
  files: readonly ChangedFile[],
): Promise<EarlierFinding[] | undefined> {
  const { github, mirror, thread, start } = job;
  const ids = new Set(reviews.map(({ id }) => id));
  const threads = await github.reviewThreads(thread.number);
  if (!threads) return undefined;
  const read = async (commit: string, path: string): Promise<string> =>
    new TextDecoder().decode(await mirror.files(commit).read(path));

  const findings: EarlierFinding[] = [];
  for (const found of threads.filter(({ review }) => ids.has(review)).slice(-MAX_FINDINGS)) {
    const path = files.find(({ oldPath }) => oldPath === found.path)?.path ?? found.path;
    try {
      const [before, after] = await Promise.all([read(found.commit, found.path), read(start.commit, path)]);
      findings.push({ ...found, path, ...follow(found, before, after) });
    } catch (error) {
      rethrowOutage(job, error);
      // The commit was lost to a force-push, or the file has grown too large to read.
      findings.push({ ...found, path, changed: false });
    }
  }
  return findings;
}

/** Where lines of one version of a file are in another. */
export function follow({ startLine, line }: Lines, before: string, after: string): Lines & { changed: boolean } {
  const options = { context: 0, maxEditLength: MAX_EDITS, stripTrailingCr: true };
  const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks ?? [];
  const moved = { startLine, line, changed: false };
  for (const { oldStart, oldLines, newStart, newLines } of hunks) {
    // An insertion lies between two lines, and touches both.
    const [first, last] = oldLines === 0 ? [oldStart - 1, oldStart] : [oldStart, oldStart + oldLines - 1];
    moved.changed ||= first <= line && last >= startLine;
    const shift = newStart + newLines - oldStart - oldLines;
    if (oldStart <= startLine) moved.startLine = oldStart + oldLines <= startLine ? startLine + shift : newStart;
    if (oldStart <= line)
      moved.line = oldStart + oldLines <= line ? line + shift : newStart + Math.max(0, newLines - 1);
  }
  return moved;
}
