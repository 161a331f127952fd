import { z } from "zod";
import {
  changesFile,
  type Original,
  type Revision,
  replaceText,
  requireStorable,
  reviseText,
  type TextFile,
} from "./changes/change.ts";
import { bomOf, splice, toLf } from "./changes/codec.ts";
import { briefDiff } from "./changes/diffs.ts";
import description from "./edit.md?raw";
import { findMatches, isOversized, type Matches, type Query, replacementsFor } from "./matching/matcher.ts";
import { nearestMiss } from "./matching/nearest.ts";
import { defineTool, ToolError } from "./tool.ts";

const MAX_INEXACT_PLACES = 100;
const MAX_PLACES_NAMED = 5;

const input = z.object({
  filePath: z.string().min(1),
  oldString: z.string(),
  newString: z.string(),
  replaceAll: z.boolean().optional(),
});

export const edit = defineTool({ name: "edit", description, input, ...changesFile(revise) });

function revise({ oldString, newString, replaceAll = false }: z.output<typeof input>, original: Original): Revision {
  const search = toLf(oldString);
  const replacement = toLf(newString);
  if (search === replacement) {
    throw new ToolError("oldString and newString are the same, line endings aside. Put the change in newString.");
  }

  const { path } = original;
  if (search === "") {
    if (original.kind !== "missing") {
      throw new ToolError(`${path} already exists. Give the text to replace as oldString, or use write.`);
    }
    return { ...replaceText(original, newString), output: `Created ${path}.` };
  }
  if (original.kind !== "text") throw new ToolError(original.problem);

  const bom = bomOf(search) ? "" : bomOf(original.text);
  const body = original.text.slice(bom.length);
  const matches = locate(original, { text: toLf(body), search, replacement }, replaceAll);
  // Many matches times a long replacement can exceed memory, so this cannot wait for the result.
  requireStorable(path, matches.spans.length * replacement.length);
  const replacements = replacementsFor(matches);
  const text = bom + splice(body, replacements);
  if (text === original.text) throw new ToolError(`${path} already reads as newString there. Nothing was changed.`);

  const edited = `Edited ${path}${replacements.length > 1 ? ` in ${replacements.length} places` : ""}`;
  const content = reviseText(original, text);
  if (!matches.how) return { ...content, output: `${edited}.` };
  const warning = matches.lossy ? " The lines between them differed from oldString, and may be overwritten." : "";
  const output = `${edited}, matching oldString by ${matches.how}.${warning} Check the result:`;
  return { ...content, output: `${output}\n${briefDiff(original, text)}` };
}

function locate({ path, readable }: TextFile, query: Query, replaceAll: boolean): Matches {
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
