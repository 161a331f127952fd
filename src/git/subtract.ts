import type { Stage } from "./types.ts";

interface Trees {
  readonly from: string;
  readonly to: string;
}

/**
 * The agent's change as a change to `commit`. Its baseline, `change.from`, also has what `setup` left, and the files
 * that git converts as soon as it reads them. Where the agent changed one of those files, its edit is carried over
 * alone if git can merge it, and otherwise the file goes as it stands in the workspace.
 */
export async function withoutSetup(stage: Stage, change: Trees, commit: string): Promise<Trees> {
  const [from, left] = await Promise.all([
    stage.part({ from: commit, to: commit }, () => false),
    stage.edits(commit, change.from),
  ]);
  if (left.length === 0) return { from, to: change.to };

  const edits = await stage.edits(change.from, change.to);
  const made = new Map(edits.map(({ path, after }) => [path, after]));
  const whole = await stage.part({ from, to: change.to }, (path) => made.has(path));
  // Only files that all three trees have are merged, so that git finds no rename to follow.
  let shared = left.filter(({ path, before, after }) => before && after && made.get(path)).map(({ path }) => path);
  while (shared.length > 0) {
    const paths = new Set(shared);
    const base = await stage.part({ from, to: change.from }, (path) => paths.has(path));
    const merge = await stage.transplant({ from: base, to: whole, onto: from });
    if (merge.kind === "merged") return { from, to: merge.tree };
    for (const path of merge.paths) paths.delete(path);
    shared = paths.size < shared.length ? [...paths] : [];
  }
  return { from, to: whole };
}
