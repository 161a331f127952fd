// Finds the threads that could be duplicates, without a model.
import { unlessRefused } from "../../github/api/errors.ts";
import type { Neighbour } from "../../github/api/triage.ts";
import type { GitHub, Thread } from "../../github/types.ts";

const MAX_CANDIDATES = 5;
/** Each costs a request. */
const MAX_FILE_LISTS = 10;
const ALIKE = 0.5;
const FILLER = new Set(
  `a add an and as at be bug by change chore docs feat fix fixes for from in is it make not of on or the to update
   when with`.split(/\s+/),
);

export interface Candidate extends Neighbour {
  /** The paths that both change. */
  readonly shared: readonly string[];
}

/** Open threads of the same kind with a similar title or, for a pull request, with much the same `paths`. */
export async function findCandidates(github: GitHub, thread: Thread, paths: readonly string[]): Promise<Candidate[]> {
  const words = wordsOf(thread.title);
  const own = new Set(paths);
  const neighbours = ((await github.triage.neighbours(thread.pull ? "pull" : "issue").catch(unlessRefused)) ?? [])
    .filter(({ number }) => number !== thread.number)
    .map((neighbour) => ({ neighbour, byTitle: likeness(words, wordsOf(neighbour.title)) }))
    .sort((a, b) => b.byTitle - a.byTitle)
    .slice(0, MAX_FILE_LISTS);

  const scored = await Promise.all(
    neighbours.map(async ({ neighbour, byTitle }) => {
      const listed = own.size > 0 ? await github.fileDiffs(neighbour.number).catch(unlessRefused) : undefined;
      const theirs = new Set(listed?.files.map(({ path }) => path));
      const shared = [...theirs].filter((path) => own.has(path));
      return { candidate: { ...neighbour, shared }, score: Math.max(byTitle, likeness(own, theirs)) };
    }),
  );
  return scored
    .filter(({ score }) => score >= ALIKE)
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_CANDIDATES)
    .map(({ candidate }) => candidate);
}

/** The model may name only what it was offered. */
export function among(candidates: readonly Candidate[], named: readonly number[] = []): number[] {
  return candidates.map(({ number }) => number).filter((number) => named.includes(number));
}

function wordsOf(title: string): Set<string> {
  return new Set((title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !FILLER.has(word)));
}

/** From 0, for nothing in common, to 1. */
function likeness(one: ReadonlySet<string>, other: ReadonlySet<string>): number {
  return (2 * [...other].filter((item) => one.has(item)).length) / (one.size + other.size || 1);
}
