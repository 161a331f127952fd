import { posix } from "node:path";
import type { ToolContext } from "./tool.ts";

export const MAX_SHOWN = 100;
/** More are fetched than shown, so that those shown are usually the first by name. */
const MAX_FETCHED = 1000;
const MAX_NAMES = 500_000;

type Search<Finding> = (scope: {
  limit: number;
  skip?: string[];
  namesOnly?: true;
}) => Promise<{ found: Finding[]; more: boolean }>;

/**
 * What the model may see of a search: sorted, with absolute paths. It is the same whatever the files that `read` would
 * not show contain, since even a count of their matches would let a secret be guessed letter by letter.
 * `cleared` is a file that this very call has been allowed to read.
 */
export async function findVisible<Finding extends { path: string }>(
  search: Search<Finding>,
  context: ToolContext,
  cleared?: string,
): Promise<{ shown: Finding[]; notes: string[] }> {
  const hiddenAmong = (findings: Finding[]): Set<string> => {
    const paths = [...new Set(findings.map(({ path }) => path))];
    return new Set(paths.filter((subject) => subject !== cleared && !context.allows({ permission: "read", subject })));
  };

  let { found, more } = await search({ limit: MAX_FETCHED });
  let hidden = hiddenAmong(found);
  // Hidden matches have taken the places of others, and that would show.
  if (more && hidden.size > 0) {
    const skip = [...hiddenAmong((await search({ limit: MAX_NAMES, namesOnly: true })).found)];
    ({ found, more } = await search({ limit: MAX_FETCHED, skip }));
    hidden = hiddenAmong(found);
  }

  const visible = found.filter(({ path }) => !hidden.has(path));
  const shown = visible
    .sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path))
    .slice(0, MAX_SHOWN)
    .map((finding) => ({ ...finding, path: posix.resolve(context.sandbox.root, finding.path) }));

  const notes: string[] = [];
  if (shown.length === 0) notes.push("[No matches. Any files hidden by the read rules are left out.]");
  if (more || visible.length > MAX_SHOWN) notes.push("[There are more results. Narrow the pattern or the path.]");
  return { shown, notes };
}
