import { EMPTY_TREE } from "../../git/command.ts";
import { withoutSetup } from "../../git/subtract.ts";
import type { Stage } from "../../git/types.ts";
import type { FileChange } from "../../session/events.ts";

/** A change that has been through the gate. */
export interface Judged {
  readonly from: string;
  readonly to: string;
  /** The paths that the rules were asked about, and let through. */
  readonly paths: ReadonlySet<string>;
}

type Placed =
  | { readonly kind: "merged"; readonly tree: string; readonly changes: FileChange[] }
  | { readonly kind: "conflict"; readonly paths: readonly string[] };

/** A merge follows renames, and could carry the change to a path that the gate never judged. That is a conflict. */
export async function place(stage: Stage, change: Judged, onto: string): Promise<Placed> {
  const merge = await stage.transplant({ ...change, onto });
  if (merge.kind === "conflict") return merge;
  const changes = await stage.changes(onto, merge.tree);
  const paths = changes.map(({ path }) => path).filter((path) => !change.paths.has(path));
  return paths.length > 0 ? { kind: "conflict", paths } : { ...merge, changes };
}

/**
 * The tree of `fork`, where a rewritten branch left its old history, with our change. A file that the change does not
 * fit there goes whole. Resolves to nothing if that would bring back a line that the rewrite took out.
 */
export async function placeOnFork(
  stage: Stage,
  change: Judged,
  fork: string,
  tip: string,
): Promise<string | undefined> {
  const { to } = await withoutSetup(stage, change, fork);
  const linesOf = async (tree: string): Promise<Set<string>> => {
    const files = await stage.edits(
      EMPTY_TREE,
      await stage.part({ from: EMPTY_TREE, to: tree }, (path) => change.paths.has(path)),
    );
    const contents = await stage.read(files.flatMap(({ after }) => after ?? []));
    return new Set(contents.flatMap((content) => content.toString("latin1").split(/\r?\n/)));
  };
  const [old, atFork, atTip] = await Promise.all([linesOf(change.from), linesOf(fork), linesOf(tip)]);
  const isRevived = (line: string): boolean =>
    line.trim() !== "" && old.has(line) && !atFork.has(line) && !atTip.has(line);
  return [...(await linesOf(to))].some(isRevived) ? undefined : to;
}
