import { SIMILAR, similarity } from "./lines.ts";

const MAX_LINES_COMPARED = 20_000;

export interface Block {
  readonly first: number;
  readonly count: number;
}

/**
 * The blocks that have the quotation's first and last line, and resemble it in between. All of them are given, and not
 * the best, since a wrong guess would overwrite other code. Lines come trimmed.
 */
export function similarBlocks(lines: readonly string[], quoted: readonly string[]): Block[] {
  const [opening, closing, inside] = [quoted[0], quoted.at(-1), quoted.slice(1, -1)];
  if (!opening || !closing || !inside.some(Boolean)) return [];
  const openings = lines.flatMap((line, index) => (line === opening ? index : []));
  if (openings.length * quoted.length > MAX_LINES_COMPARED) return [];

  const slack = Math.max(1, Math.floor(quoted.length / 4));
  const counts = [quoted.length];
  for (let by = 1; by <= slack; by++) counts.push(quoted.length + by, quoted.length - by);
  return openings.flatMap((first) => {
    const count = counts.find((each) => each >= 3 && lines[first + each - 1] === closing);
    return count && resembles(lines.slice(first + 1, first + count - 1), inside) ? { first, count } : [];
  });
}

function resembles(actual: readonly string[], quoted: readonly string[]): boolean {
  const pairs = quoted
    .slice(0, actual.length)
    .map((line, index) => [line, actual[index] ?? ""] as const)
    .filter(([a, b]) => a || b);
  if (pairs.length === 0) return false;
  if (actual.length === quoted.length && pairs.filter(([a, b]) => a === b).length * 2 >= pairs.length) return true;
  return pairs.reduce((sum, [a, b]) => sum + similarity(a, b), 0) / pairs.length >= SIMILAR;
}
