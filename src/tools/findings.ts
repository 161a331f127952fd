import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { ToolContext } from "./tool.ts";

export const MAX_SHOWN = 100;
/** More are fetched than shown, so that those shown are usually the first by name. */
const MAX_FETCHED = 1000;
const MAX_NAMES = 500_000;
/** Judging all the names at once would hold up the worker's other runs. */
const NAMES_PER_TURN = 2000;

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
  async function hiddenAmong(findings: Finding[]): Promise<Set<string>> {
    const hidden = new Set<string>();
    for (const [index, subject] of [...new Set(findings.map(({ path }) => path))].entries()) {
      if (index > 0 && index % NAMES_PER_TURN === 0) await setImmediate();
      if (subject !== cleared && !context.allows({ permission: "read", subject })) hidden.add(subject);
    }
    return hidden;
  }

  let { found, more } = await search({ limit: MAX_FETCHED });
  let hidden = await hiddenAmong(found);
  // Hidden matches have taken the places of others, and that would show.
  if (more && hidden.size > 0) {
    const skip = [...(await hiddenAmong((await search({ limit: MAX_NAMES, namesOnly: true })).found))];
    ({ found, more } = await search({ limit: MAX_FETCHED, skip }));
    hidden = await hiddenAmong(found);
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
