import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Origin } from "../../git/clone.ts";
import type { Ref } from "../../git/refs.ts";
import type { Stage } from "../../git/types.ts";
import { withoutTranscripts } from "../base-branch.ts";
import { rethrowOutage } from "../setback.ts";
import { Contents, LACKS } from "./contents.ts";
import { type CloneParts, likeDefaultBranch, sourcesOf, trustedCommits } from "./job-sources.ts";
import { TRUSTED, type Trust } from "./sources.ts";

/** A finished checkout waits this long, and as long again as it took, for other branches, which can hold far more. */
const PATIENCE_MS = 2_000;
const MAX_NOTES = 10;

export interface CloneOptions {
  readonly commit: string;
  /** A tree to check out as one more commit. */
  readonly change?: { readonly stage: Stage; readonly tree: string };
  /** Commits of the mirror that the sandbox will check out itself, and needs the submodules and LFS content of. */
  readonly later?: readonly string[];
  /** Ends a fetch that goes on beside the work, so it must abort when the workspace is closed. */
  readonly signal: AbortSignal;
}

export interface Cloned {
  /** The folders that a sandbox must be able to read. */
  readonly borrowed: readonly string[];
  /** What the workspace lacks, for the model and the receipt. */
  readonly notes: readonly string[];
  /** Differs between two checkouts of one commit wherever a command that asks git could tell them apart. */
  readonly fingerprint: string;
  /** Adds to the versions of the checkout's own files those of its submodules, and marks what is only a pointer. */
  withContents(versions: ReadonlyMap<string, string>): Promise<Map<string, string>>;
}

/** Fills `folder` as `git clone --recurse-submodules` would, with LFS content, and with no credential. */
export async function cloneWorkspace(parts: CloneParts, folder: string, options: CloneOptions): Promise<Cloned> {
  const { mirror, start, run, log } = parts;
  const { commit, change, later = [], signal } = options;
  const sources = sourcesOf(parts, signal);
  const contents = new Contents(parts, sources, folder);
  if (run.task?.intent === "triage" || run.task?.intent === "compact") {
    // Strangers can set a triage off, so it fetches nothing that its tree names.
    await mirror.checkout(commit, folder);
    return { borrowed: [mirror.objects], notes: [], fingerprint: "", withContents: async (own) => new Map(own) };
  }
  const listed = withoutTranscripts(parts.refs ?? (await mirror.refs.list()));
  const fetching = mirror.refs.fetch(listed, signal).then(
    () => listed,
    (err) => {
      if (signal.aborted) return undefined;
      log.warn({ err }, "Could not fetch the other branches");
      rethrowOutage(parts, err);
      return undefined;
    },
  );
  // It may fail before it is waited for, or after the work has begun without it.
  fetching.catch(() => {});

  const began = Date.now();
  const laid = change && { tree: change.tree, pack: await change.stage.pack([change.tree], [commit]) };
  const { clone, head } = await mirror.checkout(commit, folder, laid);
  const limited = likeDefaultBranch(parts, sources);
  const trustIn = (id: string): Trust => (trustedCommits(start).includes(id) ? TRUSTED : limited);
  const source = sources.own;
  await contents.add({ source, clone, commit: head, trust: trustIn(head), checkedOut: true, stage: change?.stage });
  for (const id of later) await contents.add({ source, clone, commit: id, trust: trustIn(id), checkedOut: false });

  // Only the model's first request is in a hurry. A check must not fail for want of a branch.
  const hurry =
    run.briefed || parts.checkout ? [] : [sleep(PATIENCE_MS + Date.now() - began, undefined, { ref: false })];
  const refs =
    (await Promise.race([fetching, ...hurry])) ?? (await mirror.refs.fetchNear(listed, commit).catch(() => []));
  signal.throwIfAborted();
  const origin = originOf(parts, { url: source.url, refs, commit, head });
  await clone.setOrigin(origin);

  const notes = [...contents.notes].sort();
  const unsaid = notes.splice(MAX_NOTES).length;
  if (unsaid > 0) notes.push(`${LACKS} ${unsaid} more submodules or sets of LFS files.`);
  if (refs.length < listed.length)
    notes.push(`${LACKS} some other branches and tags, which could not be fetched in time.`);
  const tags = refs.filter(({ name }) => name.startsWith("refs/tags/")).map(({ name, id }) => [name, id]);
  const state = [
    origin.url,
    origin.branch?.name,
    tags,
    [...contents.submodules.keys()].sort(),
    [...contents.pointers].sort(),
  ];
  return {
    borrowed: [...contents.borrowed],
    notes,
    fingerprint: createHash("sha256").update(JSON.stringify(state)).digest("hex"),
    async withContents(own) {
      const versions = new Map(own);
      const latin1 = (path: string): string => Buffer.from(path).toString("latin1");
      for (const path of [...contents.submodules.keys()].sort()) {
        const inner = contents.submodules.get(path);
        for (const [name, version] of (await inner?.mirror.versions(inner.commit)) ?? []) {
          versions.set(`${latin1(path)}/${name}`, version);
        }
      }
      for (const path of [...contents.pointers].map(latin1)) versions.set(path, `${versions.get(path)} pointer`);
      return versions;
    },
  };
}

/** Puts what a commit names in the mirrors that an open workspace borrows from. Gives notes on what is missing. */
export async function fetchContents(parts: CloneParts, commit: string, signal: AbortSignal): Promise<string[]> {
  const sources = sourcesOf(parts, signal);
  const contents = new Contents(parts, sources, "");
  await contents.add({ source: sources.own, commit, trust: likeDefaultBranch(parts, sources), checkedOut: false });
  return [...contents.notes].sort().slice(0, MAX_NOTES);
}

function originOf(
  { start, repository, thread }: CloneParts,
  { url, refs, commit, head }: Pick<Origin, "url" | "refs"> & { commit: string; head: string },
): Origin {
  const defaultBranch = repository?.defaultBranch ?? start.branch;
  // A fork's head, or that of a closed pull request, is on no branch here.
  const name = start.branch ?? (thread?.pull ? `pr-${thread.number}` : defaultBranch);
  const upstream = start.branch ?? thread?.pull?.base.branch ?? defaultBranch;
  // Whatever has been pushed since, the remote looks as it did when the run began.
  const tips = new Map<string, Ref>(refs.map((ref) => [ref.name, ref]));
  const pin = (branch: string, id: string): unknown =>
    tips.set(`refs/heads/${branch}`, { name: `refs/heads/${branch}`, id });
  if (defaultBranch) pin(defaultBranch, start.policy);
  if (start.branch) pin(start.branch, commit);
  return {
    url,
    refs: [...tips.values()],
    defaultBranch,
    ...(name && upstream && { branch: { name, upstream, commit: head } }),
  };
}
