import type { StepPatch } from "../../session/events.ts";
import { code, fenced, folded, html } from "./markup.ts";

/** `circumstance` follows the count of files in the summary. */
export function renderPatch({ files, omitted }: StepPatch, circumstance = ""): string {
  const body = files.flatMap(({ path, status, diff, cut }) => [
    `${code(path)} ${status}`,
    diff && fenced(diff, "diff"),
    cut && `_${diff ? "The rest of the" : "The"} diff is left out for size._`,
  ]);
  if (omitted > 0) body.push(`_Not shown, being too many: ${count(omitted)}._`);
  const summary = `<i>Changed ${count(files.length + omitted)}${circumstance && ` ${html(circumstance)}`}</i>`;
  return folded(summary, body.filter(Boolean).join("\n\n"));
}

function count(files: number): string {
  return `${files} ${files === 1 ? "file" : "files"}`;
}
