import type { Clone } from "./clone.ts";
import type { Env } from "./command.ts";
import type { Externals } from "./externals.ts";
import type { Attachment } from "./lfs/attachments.ts";
import type { Pointer } from "./lfs/pointer.ts";
import type { ChangedFile } from "./pull-diff.ts";
import type { RemoteRefs } from "./refs.ts";
import type { Remote } from "./remote.ts";

/** The worker's bare copy of one repository. Runs and processes share it. */
export interface Mirror {
  /** The folder that a checkout borrows its objects from. */
  readonly objects: string;
  readonly remote: Remote;
  /** Git's environment, which has the operator's proxy settings. */
  readonly env: Env;
  readonly refs: RemoteRefs;
  externals(commit: string): Promise<Externals>;
  /** Opens the mirror of a repository that this one names. It lives in this one, and no other's runs see it. */
  related(remote: Remote): Promise<Mirror>;
  /** Fetches full refs such as `refs/heads/main`. A ref that the remote lacks is absent from the result. */
  fetch(refs: readonly string[]): Promise<Map<string, string>>;
  /** Fetches the commits that are missing here, by hash. */
  ensure(commits: readonly string[]): Promise<void>;
  files(commit: string): CommitFiles;
  /** The mode and hash of every file, by its path in Latin-1, which carries any name byte for byte. */
  versions(commit: string): Promise<Map<string, string>>;
  /** What `head` changed since it left `base`, within `maxBytes`, naming the files that were left out. */
  diff(base: string, head: string, maxBytes: number): Promise<string>;
  /** The same change, parsed. Every file is listed, though not every file has its hunks. */
  pullDiff(base: string, head: string): Promise<ChangedFile[]>;
  /** Makes a workspace at `commit`, with no remote, submodule or LFS content yet. A change becomes one more commit. */
  checkout(
    commit: string,
    folder: string,
    change?: { tree: string; pack: Uint8Array },
  ): Promise<{ clone: Clone; head: string }>;
  /** Makes a run's own repository in `folder`, so that nothing from a sandbox enters the mirror. */
  stage(folder: string): Promise<Stage>;
  /** Makes a repository in `folder` for data that the remote keeps beside its branches. */
  shelf(folder: string): Promise<Shelf>;
}

/**
 * Parcels of bytes under refs outside `refs/heads`. A parcel is a commit with one file, and keeps the parcels that it
 * holds as its parents. So a push or a fetch carries only the new ones, and one that nothing holds is gone.
 */
export interface Shelf {
  /** The parcel that a full ref names on the remote, if the ref is there. */
  fetch(ref: string): Promise<string | undefined>;
  /** Makes a parcel here. Calls must not overlap. */
  put(bytes: Uint8Array, holds: readonly string[]): Promise<string>;
  /** The bytes of each, in order, or `undefined` for what is missing or is no parcel. */
  read(parcels: readonly string[]): Promise<(Buffer | undefined)[]>;
  /** The parcel and all that it holds at any depth, innermost first. Empty when it is missing. */
  chain(parcel: string): Promise<string[]>;
  /** Makes all of the moves or none. A ref that is not at its `from` has `moved`. Rejects when the result is uncertain. */
  swap(moves: readonly Move[]): Promise<Push>;
}

/** Without `from` the ref must not exist. Without `to` it is deleted. */
export interface Move {
  readonly ref: string;
  readonly from: string | undefined;
  readonly to: string | undefined;
}

export interface CommitFiles {
  /** Follows links that stay inside the repository. */
  read(path: string): Promise<Uint8Array | undefined>;
  /** Every file below the folder, by its path from the root, sorted. `""` is the root. */
  list(folder: string): Promise<string[]>;
  /** As `Mirror.versions`. */
  versions(): Promise<Map<string, string>>;
}

/** Where the worker turns a sandbox's trees into commits. Wherever a tree is taken, a commit will do. */
export interface Stage {
  /** Adds a sandbox's objects, with git's strict checks. */
  importPack(pack: Uint8Array): Promise<void>;
  /** As `Mirror.versions`. */
  versions(tree: string): Promise<Map<string, string>>;
  externals(tree: string): Promise<Externals>;
  /** The content of those of these pointers that came with the packs. */
  lfsContent(pointers: readonly Pointer[]): AsyncIterable<Attachment>;
  /** The tree with that content in place of its pointers: what a person would see in a checkout of it. */
  withLfsContent(tree: string): Promise<string>;
  changes(from: string, to: string): Promise<Change[]>;
  /** Every path that differs, without reading any content. A rename is a deletion and an addition. */
  edits(from: string, to: string): Promise<Edit[]>;
  /** The content of each, in order. A link's is its target, and a submodule has none. */
  read(versions: readonly Version[]): Promise<Buffer[]>;
  /** The tree of `from` with some of the change's paths as they are in `to`. Those replace whatever is in their way. */
  part(change: { from: string; to: string }, includes: (path: string) => boolean): Promise<string>;
  /** A diff for people to read. The trees' `.gitattributes` have no say in it. */
  diff(from: string, to: string): Promise<string>;
  /** A patch that `git apply` takes, binary files included. */
  patch(from: string, to: string): Promise<Uint8Array>;
  /** Makes the change from `from` to `to` on top of `onto`, by a three-way merge. */
  transplant(change: { from: string; to: string; onto: string }): Promise<Transplant>;
  /** Merges two commits. The tree has conflict markers, labelled with the commits' hashes, where git gave up. */
  merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }>;
  /** The objects of `trees` that the trees of `known` lack. */
  pack(trees: readonly string[], known: readonly string[]): Promise<Uint8Array>;
  /** What a commit has that its parents lack. Each tree follows its contents. */
  newObjects(commit: string): AsyncIterable<NewObject>;
  /** The runs of lines that differ between two files, with no context. None for binary files. */
  replacements(before: Version, after: Version): Promise<Replacement[]>;
  /** The tree of `base`, or an empty one, with these files added or replaced. */
  withFiles(base: string | undefined, files: ReadonlyMap<string, Uint8Array | string>): Promise<string>;
  /** The same input gives the same hash. */
  commit(commit: { tree: string; parents: readonly string[]; message: string; author: Author }): Promise<string>;
  /** Whether `commit` is `tip` or one of its ancestors. False for a commit that is unknown here. */
  contains(tip: string, commit: string): Promise<boolean>;
  /** The newest commit that both have in their history, if there is one. */
  mergeBase(one: string, other: string): Promise<string | undefined>;
  /** Never forces. Rejects when the result is uncertain. */
  push(commit: string, branch: string): Promise<Push>;
}

export interface Change {
  readonly path: string;
  readonly status: "added" | "modified" | "deleted";
  /** Both are absent for a binary file. */
  readonly additions?: number;
  readonly deletions?: number;
}

export interface Edit {
  readonly path: string;
  /** Absent for an addition. */
  readonly before?: Version;
  /** Absent for a deletion. */
  readonly after?: Version;
}

export interface Version {
  readonly kind: "file" | "executable" | "link" | "submodule";
  /** The blob, or a submodule's commit. */
  readonly id: string;
  readonly bytes: number;
}

export type NewObject =
  | { readonly type: "blob"; readonly id: string; readonly content: Uint8Array }
  | { readonly type: "tree"; readonly id: string; readonly entries: readonly TreeEntry[] };

export interface TreeEntry {
  readonly name: string;
  readonly mode: "100644" | "100755" | "040000" | "160000" | "120000";
  readonly type: "blob" | "tree" | "commit";
  readonly id: string;
}

/** Each side is a slice of its file's lines: counted from 0, and without the end. */
export interface Replacement {
  readonly before: readonly [start: number, end: number];
  readonly after: readonly [start: number, end: number];
}

type Transplant =
  { readonly kind: "merged"; readonly tree: string } | { readonly kind: "conflict"; readonly paths: readonly string[] };

export interface Author {
  readonly name: string;
  readonly email: string;
  readonly date: Date;
}

export type Push =
  | { readonly kind: "pushed" }
  /** Someone else pushed first. */
  | { readonly kind: "moved" }
  /** The remote said no, in these words. */
  | { readonly kind: "refused"; readonly reason: string };
