import type { Span } from "./codec.ts";

export interface Matches {
  /** In order, and never overlapping. */
  readonly spans: readonly Span[];
  /** Whether the search fits more than one place, counting places that overlap. */
  readonly ambiguous: boolean;
}

type Strategy = (text: string, search: string) => Matches | undefined;

/** From strict to tolerant. */
const STRATEGIES: readonly Strategy[] = [exact];

/** The first strategy to find anything decides: a looser one must not pick among places that a stricter one found. */
export function findMatches(text: string, search: string): Matches | undefined {
  for (const strategy of STRATEGIES) {
    const matches = strategy(text, search);
    if (matches) return matches;
  }
  return undefined;
}

function exact(text: string, search: string): Matches | undefined {
  const first = text.indexOf(search);
  if (first === -1) return undefined;
  const spans: Span[] = [];
  for (let start = first; start !== -1; start = text.indexOf(search, start + search.length)) {
    spans.push({ start, end: start + search.length });
  }
  return { spans, ambiguous: text.includes(search, first + 1) };
}
