import { type Entry, EVERYTHING, type StepPatch } from "../session/events.ts";
import { code, fenced, folded, html } from "./markup.ts";

/** A transcript is as public as a commit, so its patches lose what the publish gate withheld. */
export function withoutWithheld(entries: readonly Entry[]): Entry[] {
  const withheld = entries.flatMap((entry) => (entry.type === "change.gated" ? entry.withheld : []));
  const paths = new Set(withheld.map(({ path }) => path));
  return entries.map((entry) => {
    if (entry.type !== "checkpoint" || !entry.patch) return entry;
    const files = paths.has(EVERYTHING) ? [] : entry.patch.files.filter(({ path }) => !paths.has(path));
    const omitted = entry.patch.omitted + entry.patch.files.length - files.length;
    return { ...entry, patch: { ...entry.patch, files, omitted } };
  });
}

/** `circumstance` follows the count of files in the summary. */
export function renderPatch({ files, omitted }: StepPatch, circumstance = ""): string {
  const body = files.flatMap(({ path, status, diff, cut }) => [
    `${code(path)} ${status}`,
    diff && fenced(diff, "diff"),
    cut && `_${diff ? "The rest of the" : "The"} diff is left out for size._`,
  ]);
  if (omitted > 0) body.push(`_Not shown, being withheld or too many: ${count(omitted)}._`);
  const summary = `<i>Changed ${count(files.length + omitted)}${circumstance && ` ${html(circumstance)}`}</i>`;
  return folded(summary, body.filter(Boolean).join("\n\n"));
}

function count(files: number): string {
  return `${files} ${files === 1 ? "file" : "files"}`;
}
