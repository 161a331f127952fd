import type { ChangedFile } from "../../git/pull-diff.ts";
import { type RenderedDiff, renderDiff } from "../../git/render-diff.ts";
import type { PostedReview } from "../../github/api/reviews.ts";
import type { Job } from "../job.ts";
import { type EarlierFinding, earlierFindings } from "./earlier.ts";
import { newSince, withinPaths } from "./scope.ts";

const MAX_DIFF_BYTES = 150_000;
const REVIEW_KEY = /^review-(?<focused>focused-)?(?<commit>[0-9a-f]{40})-/;

/** All that a review starts from. It comes from git and GitHub, so any worker finds the same without stored state. */
export interface Survey {
  /** The whole pull request, which anchors are checked against. */
  readonly files: readonly ChangedFile[];
  /** How many of them `review.paths` excludes. */
  readonly excluded: number;
  /** What is to be reviewed. */
  readonly scope: readonly ChangedFile[];
  readonly diff: RenderedDiff;
  /** Set when the scope is only what is new since this commit. */
  readonly since: string | undefined;
  /** Those of other runs. */
  readonly reviews: readonly PostedReview[];
  readonly earlier: readonly EarlierFinding[];
  /** Whether there may be earlier findings that GitHub would not list. */
  readonly blind: boolean;
  /** Whether the whole pull request is more than one review reads, so that this or an earlier one left files out. */
  readonly oversized: boolean;
  /** This run's review, if a worker before this one has posted it. */
  readonly posted: PostedReview | undefined;
}

/** A review with a focus has not looked at everything, so no later one builds on it. */
export function reviewKey(job: Job): string {
  return `review-${focusOf(job) ? "focused-" : ""}${job.start.commit}-${job.run.id}`;
}

export function focusOf({ run }: Job): string {
  return run.task?.text.trim() ?? "";
}

export async function survey(job: Job, base: string): Promise<Survey> {
  const { github, mirror, thread, start, config, request } = job;
  const [own] = await Promise.all([github.ownReviews(thread.number), mirror.ensure([base])]);
  const posted = own.find(({ key }) => key === reviewKey(job));
  const reviews = own.filter((review) => review !== posted && REVIEW_KEY.test(review.key));
  const files = await mirror.pullDiff(base, start.commit);
  const wanted = await withinPaths(files, config.review.paths);

  const keys = reviews.map(({ key }) => REVIEW_KEY.exec(key)?.groups ?? {});
  const reachable = await fetchable(job, new Set(keys.flatMap(({ commit }) => commit ?? [])));
  const last = focusOf(job) ? undefined : keys.findLast(({ focused }) => !focused)?.commit;
  const fresh = last && reachable.has(last) ? newSince(await mirror.pullDiff(base, last), wanted) : undefined;
  // Someone who asks again, with nothing new, wants a second look at all of it.
  const since = fresh && (fresh.length > 0 || request.condition) ? last : undefined;
  const scope = since && fresh ? fresh : wanted;

  const earlier = reviews.length > 0 ? await earlierFindings(job, reviews, files) : [];
  const diff = renderDiff(scope, MAX_DIFF_BYTES);
  const { omitted } = since ? renderDiff(wanted, MAX_DIFF_BYTES) : diff;
  const oversized = omitted.some(({ reason }) => reason === "too large" || reason === "no room");
  const excluded = files.length - wanted.length;
  return { files, excluded, scope, diff, since, reviews, earlier: earlier ?? [], blind: !earlier, oversized, posted };
}

/** GitHub may no longer have a commit that was force-pushed away. */
async function fetchable({ mirror, log }: Job, commits: ReadonlySet<string>): Promise<Set<string>> {
  const found = new Set<string>();
  for (const commit of commits) {
    await mirror.ensure([commit]).then(
      () => found.add(commit),
      (error) => log.warn({ err: error, commit }, "Could not fetch a commit that was reviewed before"),
    );
  }
  return found;
}

/** Why no model need look, if that is so. */
export function whyNothing({ files, excluded, scope, diff, since, earlier }: Survey): string | undefined {
  if (files.length === 0) return "the pull request changes no file.";
  // A fault can be put right by taking its change back, which leaves nothing in the diff.
  if (earlier.some(({ resolved, changed }) => changed && !resolved) && since) return undefined;
  if (files.length === excluded) return "no changed file matches review.paths.";
  if (scope.length === 0) return "nothing is new since the last review.";
  const unreadable = diff.omitted.filter(({ reason }) => reason === "binary" || reason === "generated");
  if (unreadable.length < scope.length) return undefined;
  const names = unreadable.slice(0, 10).map(({ path }) => path);
  return `only binary or generated files changed (${names.join(", ")}${unreadable.length > 10 ? " and more" : ""}).`;
}
