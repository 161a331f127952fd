import { indentOf } from "./lines.ts";

const TAB_WIDTH = 4;

/** A line as the model quoted it, and as the file has it. */
export type Pair = readonly [quoted: string, actual: string];

/** Turns the model's indentation into the file's, going by how the lines that it quoted differ from the real ones. */
export function indenter(pairs: readonly Pair[], added: readonly string[], text: string): (line: string) => string {
  const indents = pairs
    .filter(([quoted, actual]) => quoted.trim() && actual.trim())
    .map(([quoted, actual]): Pair => [indentOf(quoted), indentOf(actual)]);
  // A quotation often starts at the first word, and its first line then says nothing about the others.
  const telling = indents.length > 1 && indents[0]?.[0] === "" ? indents.slice(1) : indents;
  const agree = (some: readonly Pair[]): boolean => some.every(([quoted, actual]) => quoted === actual);
  if (agree(indents) || (agree(telling) && telling.some(([quoted]) => quoted))) return (line) => line;

  const known = new Map(indents);
  const sorted = [...known].sort(([a], [b]) => widthOf(a) - widthOf(b));
  const [[base, actualBase] = ["", ""]] = sorted;
  const fileStep = /^(?:\t| {2,})(?=[^\s*])/m.exec(text)?.[0] ?? "  ";
  const tabs = (sorted.findLast(([, actual]) => actual)?.[1] ?? fileStep).startsWith("\t");
  const scale = measuredScale(sorted) ?? assumedScale([...known.keys(), ...added.map(indentOf)], tabs, fileStep);

  return (line) => {
    if (!line.trim()) return line;
    const indent = indentOf(line);
    const width = Math.max(0, widthOf(actualBase) + Math.round((widthOf(indent) - widthOf(base)) * scale));
    const spelled = tabs ? "\t".repeat(width / TAB_WIDTH) + " ".repeat(width % TAB_WIDTH) : " ".repeat(width);
    return (known.get(indent) ?? spelled) + line.slice(indent.length);
  };
}

/** The file's columns for each of the model's, when the quotation spans two levels. */
function measuredScale(sorted: readonly Pair[]): number | undefined {
  const [[base, actualBase] = ["", ""]] = sorted;
  const deeper = sorted.find(([quoted]) => widthOf(quoted) - widthOf(base) > 1);
  const scale = deeper ? (widthOf(deeper[1]) - widthOf(actualBase)) / (widthOf(deeper[0]) - widthOf(base)) : 0;
  return scale > 0 ? scale : undefined;
}

function assumedScale(indents: readonly string[], tabs: boolean, fileStep: string): number {
  if (indents.some((indent) => indent.startsWith("\t"))) return tabs ? 1 : widthOf(fileStep) / TAB_WIDTH;
  if (!tabs) return 1;
  return indents.some((indent) => indent.length % TAB_WIDTH === 2) ? 2 : 1;
}

function widthOf(indent: string): number {
  return indent.replaceAll("\t", " ".repeat(TAB_WIDTH)).length;
}
