import { diffArrays } from "diff";
import { indenter, type Pair } from "./indentation.ts";
import { indentOf, SIMILAR, similarity, squeeze, unescaped } from "./lines.ts";

const MAX_DIFFERENCES = 400;

interface Passage {
  /** The file's lines. */
  readonly actual: readonly string[];
  /** The same lines as the model quoted them. */
  readonly quoted: readonly string[];
  readonly wanted: readonly string[];
}

/**
 * The wanted lines, in the file's indentation. A line that the model only repeated stays as the file has it; with
 * `lossy`, even if the model misquoted it a little.
 */
export function refit({ actual, quoted, wanted }: Passage, text: string, lossy: boolean): string[] {
  const key = (line: string): string => squeeze(unescaped(line));
  const inFile = counterparts(quoted.map(key), actual.map(key)).map((index) => actual[index]);
  const pairs = quoted.map((line, index): Pair => [line, inFile[index] ?? ""]);
  const indent = indenter(pairs, wanted, text);
  const origins = counterparts(wanted, quoted);

  return wanted.map((line, index) => {
    const origin = origins[index] ?? -1;
    const [was, real] = [quoted[origin], inFile[origin]];
    if (was === undefined || real === undefined) return indent(line);
    if (line === was && similarity(key(was), key(real)) >= (lossy ? SIMILAR : 1)) return real;
    const level = [line, was, real].every((each) => each.trim()) && indentOf(line) === indentOf(was);
    return level ? indentOf(real) + line.slice(indentOf(line).length) : indent(line);
  });
}

/** For each of `lines`, the index of the one among `others` that it equals or stands in for, or else -1. */
function counterparts(lines: readonly string[], others: readonly string[]): number[] {
  const runs = diffArrays([...others], [...lines], { maxEditLength: MAX_DIFFERENCES });
  if (!runs) return lines.map((_, index) => (lines.length === others.length ? index : -1));
  const indexes: number[] = [];
  let next = 0;
  let replaced = 0;
  for (const { added, removed, count } of runs) {
    for (let offset = 0; offset < count && !removed; offset++) {
      if (added) indexes.push(offset < replaced ? next - replaced + offset : -1);
      else indexes.push(next + offset);
    }
    if (!added) next += count;
    replaced = removed ? count : 0;
  }
  return indexes;
}
