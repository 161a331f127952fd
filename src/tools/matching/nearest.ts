import { squeeze } from "./lines.ts";

const MAX_LINES = 20;
const MAX_LENGTH = 200;

/** The numbered lines that look most like `quoted`, as a sentence to add to an error, or nothing if none does. */
export function nearestMiss(lines: readonly string[], quoted: readonly string[]): string {
  const [have, want] = [lines.map(squeeze), quoted.map(squeeze)];
  const first = bestStart(have, want, (line) => (line ? [line] : [])) ?? bestStart(have, want, wordsOf);
  if (first === undefined) return "";
  const differing = want.findIndex((line, index) => line !== have[first + index]);
  const from = Math.max(0, first, first + differing - MAX_LINES / 2);
  const shown = lines
    .slice(from, Math.min(first + want.length, from + MAX_LINES))
    .map((line, index) => `${from + index + 1}: ${cut(line)}`);
  return shown.length > 0 ? `\nThe nearest text is:\n${shown.join("\n")}` : "";
}

/** Each piece that the file shares with the quotation votes, by its length, for where the quotation would start. */
function bestStart(have: string[], want: string[], piecesOf: (line: string) => Iterable<string>): number | undefined {
  const places = new Map<string, number>();
  for (const [index, line] of want.entries()) for (const piece of piecesOf(line)) places.set(piece, index);
  const votes = new Map<number, number>();
  let best: number | undefined;
  let most = 2;
  for (const [index, line] of have.entries()) {
    for (const piece of piecesOf(line)) {
      const place = places.get(piece);
      if (place === undefined) continue;
      const total = (votes.get(index - place) ?? 0) + piece.length;
      votes.set(index - place, total);
      if (total > most) [best, most] = [index - place, total];
    }
  }
  return best;
}

function wordsOf(line: string): Set<string> {
  return new Set(line.toLowerCase().match(/[\p{L}\p{N}]+/gu));
}

function cut(line: string): string {
  return line.length > MAX_LENGTH ? `${line.slice(0, MAX_LENGTH).replace(/\p{Surrogate}$/u, "")} [cut]` : line;
}
