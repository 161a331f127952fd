// Finds an edit's place in a file's text, and makes the change.
import { requireStorable, type TextFile } from "../changes/change.ts";
import { bomOf, splice, toLf } from "../changes/codec.ts";
import { briefDiff } from "../changes/diffs.ts";
import { ToolError } from "../tool.ts";
import { findMatches, isOversized, type Matches, type Query, replacementsFor } from "./matcher.ts";
import { nearestMiss } from "./nearest.ts";

const MAX_INEXACT_PLACES = 100;
const MAX_PLACES_NAMED = 5;

type Source = Pick<TextFile, "path" | "readable" | "text">;

/** Gives the new text, and what the model is told. */
export function editText(
  original: Source,
  { search, replacement }: Omit<Query, "text">,
  replaceAll: boolean,
): { text: string; output: string } {
  const { path } = original;
  const bom = bomOf(search) ? "" : bomOf(original.text);
  const body = original.text.slice(bom.length);
  const matches = locate(original, { text: toLf(body), search, replacement }, replaceAll);
  // Many matches times a long replacement can exceed memory, so this cannot wait for the result.
  requireStorable(path, matches.spans.length * replacement.length);
  const replacements = replacementsFor(matches);
  const text = bom + splice(body, replacements);
  if (text === original.text) throw new ToolError(`${path} already reads as newString there. Nothing was changed.`);

  const edited = `Edited ${path}${replacements.length > 1 ? ` in ${replacements.length} places` : ""}`;
  if (!matches.how) return { text, output: `${edited}.` };
  const warning = matches.lossy ? " The lines between them differed from oldString, and may be overwritten." : "";
  const output = `${edited}, matching oldString by ${matches.how}.${warning} Check the result:`;
  return { text, output: `${output}\n${briefDiff({ kind: "text", path, before: original.text, after: text })}` };
}

function locate({ path, readable }: Source, query: Query, replaceAll: boolean): Matches {
  const { text, search } = query;
  // An inexact match is reported with its diff, which would show a file that the rules hide.
  const matches = findMatches(query, readable);
  if (!matches) {
    const nearest = readable ? nearestMiss(text.split("\n"), search.replace(/\n$/, "").split("\n")) : "";
    throw new ToolError(`oldString is not in ${path}. Copy the text exactly, without line numbers.${nearest}`);
  }

  const { spans, how, lossy } = matches;
  if (spans.length > 1 && (!replaceAll || lossy)) {
    const lines = spans.slice(0, MAX_PLACES_NAMED).map(({ start }) => text.slice(0, start).split("\n").length);
    const where = `lines ${lines.join(", ")}${spans.length > lines.length ? " and more" : ""}`;
    if (lossy) throw new ToolError(`oldString is not in ${path}, but resembles ${where}. Copy one of them exactly.`);
    const overlap = spans.some(({ start }, index) => start < (spans[index - 1]?.end ?? 0));
    throw new ToolError(
      `${path} has ${overlap ? "overlapping" : spans.length} matches${how ? ` by ${how}` : ""}, at ${where}. ` +
        "Include a neighbouring line to pick one, or set replaceAll.",
    );
  }
  // Escaped line breaks count towards the size of the search.
  const meant = search.replaceAll("\\n", "\n");
  if (
    how &&
    (spans.length > MAX_INEXACT_PLACES || spans.some((at) => isOversized(text.slice(at.start, at.end), meant)))
  ) {
    throw new ToolError(
      `oldString is not in ${path}, and a loose match would replace too much. Copy the text exactly.`,
    );
  }
  return matches;
}
