import { posix } from "node:path";
import type { ToolContext } from "./tool.ts";

export const MAX_SHOWN = 100;
/** More are fetched than shown, so that files which the rules hide do not crowd out the rest. */
export const MAX_FETCHED = 1000;

/** What the model may see of a search: sorted, with absolute paths, and with notes on what is left out. */
export function selectFindings<Finding extends { path: string }>(
  { found, more }: { found: Finding[]; more: boolean },
  context: ToolContext,
): { shown: Finding[]; notes: string[] } {
  const paths = [...new Set(found.map(({ path }) => path))];
  const hidden = new Set(paths.filter((subject) => !context.allows({ permission: "read", subject })));
  const visible = found.filter(({ path }) => !hidden.has(path));
  const shown = visible
    .sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path))
    .slice(0, MAX_SHOWN)
    .map((finding) => ({ ...finding, path: posix.resolve(context.sandbox.root, finding.path) }));

  const notes: string[] = [];
  if (shown.length === 0) notes.push("[No matches.]");
  if (more || visible.length > MAX_SHOWN) notes.push("[There are more results. Narrow the pattern or the path.]");
  if (hidden.size > 0) notes.push(`[${hidden.size} ${hidden.size === 1 ? "file" : "files"} hidden by the read rules.]`);
  return { shown, notes };
}
