// What the workspace has and its tree does not.
import { posix } from "node:path";
import type { LeftBehind, LeftOut } from "../sandbox/protocol/snapshots.ts";
import { bytesOf } from "./snapshot-excess.ts";
import { foldersOf, namesAt, statAt, textAt } from "./snapshot-files.ts";
import { fields, GITLINK, isAbsent, readable } from "./snapshot-git.ts";
import { type IndexCopy, type Pending, pattern } from "./snapshot-index.ts";
import { gitDirOf, type RepositoryState } from "./snapshot-repository.ts";
import type { Kept } from "./snapshot-state.ts";
import type { WorkspaceTree } from "./snapshot-tree.ts";

/** A folder with more was copied or built, and not written. */
const MAX_FOLDER_ENTRIES = 200;
/** A line of a reflog for a commit that was made on the spot. */
const MADE_HERE =
  /^\w{40} (\w{40}) [^\t]*\t(?:commit|cherry-pick|revert|am|rebase \((?:pick|continue)\)|.*: Merge made)/gm;

/** Those of the model's files that git would not commit. Their paths are still in Latin-1. */
export function leftBehind(root: string, index: IndexCopy, pending: Pending, written: Iterable<string>): LeftBehind[] {
  const isSubmodule = (folder: string): boolean =>
    pending.added.has(folder) || (index.entries.get(folder)?.mode === GITLINK && !pending.removed.has(folder));
  return [...written].flatMap((path): LeftBehind | [] => {
    if (index.tracks(path) || pending.added.has(path) || path.split("/").includes(".git")) return [];
    const stats = statAt(root, path);
    if (stats?.isDirectory() || foldersOf(path).some((folder) => statAt(root, folder)?.isSymbolicLink())) return [];
    if (foldersOf(path).some(isSubmodule)) return { path, why: "submodule" };
    if (index.entries.has(path)) return { path, why: "flagged" };
    if (!stats) return [];
    return { path, why: index.skips(path) ? "setup" : "ignored" };
  });
}

/** The submodules for which the index has a new commit, and whose folder, which `git add` goes by, has another. */
export function overruledSubmodules({ index, pending }: WorkspaceTree): LeftBehind[] {
  const staged = [...index.staged.values()].filter(
    ({ path, after }) => after.mode === GITLINK && pending.added.has(path),
  );
  return staged.map(({ path }) => ({ path, why: "other-commit" }));
}

export function leftOut(root: string, { excess, refused, index, pending }: WorkspaceTree): LeftOut[] {
  const moved = [...pending.added, ...index.staged.keys()].filter((path) => index.entries.get(path)?.mode === GITLINK);
  const local = [...new Set(moved)].filter((path) => {
    const log = pending.removed.has(path) ? "" : textAt(root, `${gitDirOf(root, path)}/logs/HEAD`);
    const head = log.trimEnd().split("\n").at(-1)?.slice(41, 81);
    return [...log.matchAll(MADE_HERE)].some(([, commit]) => commit === head);
  });
  return [
    ...excess.map(
      ({ name, files }): LeftOut => ({ why: "size", path: name, files: files.length, bytes: bytesOf(files) }),
    ),
    ...refused.map(({ path, error }): LeftOut => ({ why: "refused", path, error: firstError(error) })),
    ...local.map((path): LeftOut => ({ why: "local-commit", path })),
  ];
}

function firstError(message: string): string {
  return (/(?:error|fatal): (.*)/.exec(message)?.[1] ?? message).slice(0, 300);
}

/** The files that a checkpoint keeps beside its tree, the most needed first. */
export function keptFiles(
  root: string,
  { index, pending, written }: WorkspaceTree,
  behind: readonly LeftBehind[],
): Kept[] {
  // `git rm --cached` leaves a file that the next checkout would take away.
  const untracked = [...index.staged.values()]
    .filter(({ path, after }) => isAbsent(after) && !index.entries.has(path) && !pending.added.has(path))
    .map(({ path }) => path)
    .filter((path) => statAt(root, path) && foldersOf(path).every((folder) => statAt(root, folder)?.isDirectory()));
  const outside = new Set([...behind.map(({ path }) => path), ...index.flagged, ...untracked]);
  const inTree = new Set([...[...written].filter((path) => index.tracks(path)), ...pending.added]);
  return [...Array.from(outside, (path) => ({ path })), ...Array.from(inTree, (path) => ({ path, inTree: true }))];
}

/** Makes the written files inside submodules those that differ from the submodule's commit, unless `setup` did that. */
export async function findInSubmodules(
  root: string,
  submodules: readonly RepositoryState[],
  { written, openedMs }: WorkspaceTree,
): Promise<void> {
  const isFresh = (path: string): boolean => {
    const nearest = [path, ...foldersOf(path).reverse()].map((each) => statAt(root, each)).find(Boolean);
    return nearest !== undefined && nearest.ctimeMs > openedMs;
  };
  for (const { git, gitDir, path: folder } of submodules.filter(({ checkedOut }) => checkedOut)) {
    const known = [...written].filter((path) => path.startsWith(`${folder}/`));
    const head = /^\w{40}/.exec(textAt(root, `${gitDir}/HEAD`))?.[0];
    // A file that the model wrote counts even where the submodule ignores it.
    const wanted = known.map((path) => `--exclude=!${pattern(path.slice(folder.length + 1))}`);
    const listings = await Promise.all([
      git(["ls-files", "-z", "--modified", "--others", "--exclude-standard", ...wanted]),
      head ? git(["diff-index", "--cached", "--name-only", "-z", head]) : "",
    ]).catch(() => undefined);
    if (!listings) continue;
    const changed = new Set(listings.flatMap(fields).map((path) => posix.join(folder, path)));
    const inner = submodules.filter(({ path }) => path.startsWith(`${folder}/`));
    const isOwn = (path: string): boolean => !inner.some((each) => path.startsWith(`${each.path}/`));
    for (const path of known) if (!changed.has(path) && isOwn(path)) written.delete(path);
    for (const path of [...changed].filter(isFresh).slice(0, MAX_FOLDER_ENTRIES)) written.add(path);
  }
}

/** The files at or below `path` that have been written, or moved there, since `sinceMs`. */
export function writtenAt(root: string, path: string, sinceMs: number, folders: boolean): string[] {
  const found: string[] = [];
  let room = MAX_FOLDER_ENTRIES;
  function visit(each: string, moved: boolean): void {
    const stats = statAt(root, each);
    if (!stats || posix.basename(each) === ".git" || --room < 0) return;
    const touched = moved || stats.ctimeMs > sinceMs;
    if (touched && !stats.isDirectory()) found.push(each);
    if (!touched || !folders || !stats.isDirectory()) return;
    // Moving a folder changes neither its files' times nor the time of its own content.
    for (const name of namesAt(root, each)) visit(name, moved || stats.mtimeMs <= sinceMs);
  }
  visit(path, false);
  return room < 0 ? [] : found;
}

/** Makes paths fit to be read. */
export function shown<Item extends { path: string }>(items: readonly Item[], most: number): Item[] {
  return items.slice(0, most).map((item) => ({ ...item, path: readable(item.path) }));
}
