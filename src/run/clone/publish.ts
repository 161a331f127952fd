// What a commit names but does not hold must be where its readers will look for it.

import type { Externals, LfsFile, Submodule } from "../../git/externals.ts";
import { POINTER_START, type Pointer } from "../../git/lfs/pointer.ts";
import type { Stage } from "../../git/types.ts";
import { PrivateAddressError } from "../../sandbox/egress/lookup.ts";
import { isOutage } from "../../session/outage.ts";
import type { Job } from "../job.ts";
import { PATIENCE, rethrowOutage } from "../setback.ts";
import { likeDefaultBranch, sourcesOf } from "./job-sources.ts";
import { LFS_BATCH, type LfsServer, lfsServerOf } from "./lfs-server.ts";
import { Unavailable } from "./sources.ts";
import { fetchSubmodule, NoSuchCommit } from "./submodules.ts";

interface Trees {
  readonly from: string;
  readonly to: string;
}

export interface Flaw {
  readonly path: string;
  readonly reason: string;
}

const PLAIN = "It is under `filter=lfs`, but was staged without that filter. Run `git add --renormalize` on it.";
const DAMAGED = "It is a damaged LFS pointer: the file's content was never in the workspace, so it cannot be edited.";
const NO_CONTENT = "It is an LFS pointer to content that neither the workspace nor the LFS server has.";
const ELSEWHERE = "It belongs on the LFS server that `.lfsconfig` names, where I cannot upload.";
const UNPUSHED = "The submodule's repository does not have this commit, and I cannot push there.";

/** The files of a change that would reach a clone broken. */
export async function brokenExternals(job: Job, stage: Stage, change: Trees): Promise<Flaw[]> {
  const after = await stage.externals(change.to);
  if (after.lfsFiles.length + after.submodules.length === 0) return [];
  const edited = new Map((await stage.edits(change.from, change.to)).map((edit) => [edit.path, edit.after]));
  const flaws = await unpushedCommits(
    job,
    after.submodules.filter(({ path, url }) => url && edited.has(path)),
  );

  const files = after.lfsFiles.filter(({ path }) => edited.has(path));
  for (const { path } of files.filter(({ pointer }) => !pointer)) {
    if (edited.get(path)?.bytes) flaws.push({ path, reason: PLAIN });
  }
  const fresh = await newPointers(stage, change.from, files);
  if (fresh.length === 0) return flaws;
  const server = await ownServer(job, after);
  const reasons = new Map<string, string>();
  const absent = new Map(fresh.map((pointer) => [pointer.oid, pointer]));
  for await (const { pointer, content } of stage.lfsContent(fresh)) {
    absent.delete(pointer.oid);
    if (content.toString("latin1", 0, POINTER_START.length) === POINTER_START) reasons.set(pointer.oid, DAMAGED);
  }
  if (!server) for (const { oid } of fresh) reasons.set(oid, ELSEWHERE);
  for (const batch of batches([...absent.values()])) {
    // If the server cannot say now, the upload finds out.
    const offers = await server?.batch("download", batch).catch(() => undefined);
    for (const { oid } of offers ? batch : []) if (!offers?.get(oid)?.actions?.download) reasons.set(oid, NO_CONTENT);
  }
  for (const { path, pointer } of files) {
    const reason = pointer && reasons.get(pointer.oid);
    if (reason) flaws.push({ path, reason });
  }
  return flaws;
}

/** Uploads the content of a change's new pointers. Gives the reason if it is refused, and rejects if it may pass later. */
export async function uploadLfs(job: Job, stage: Stage, change: Trees): Promise<string | undefined> {
  const after = await stage.externals(change.to);
  const pointers = await newPointers(stage, change.from, after.lfsFiles);
  if (pointers.length === 0) return undefined;
  const refusal = (refused: readonly Pointer[], why: string): string => {
    const hashes = new Set(refused.map(({ oid }) => oid));
    const paths = after.lfsFiles.filter(({ pointer }) => hashes.has(pointer?.oid ?? "")).map(({ path }) => path);
    return `The LFS content of ${paths.slice(0, 10).join(", ")}${paths.length > 10 ? " and more" : ""} was not uploaded. ${why}`;
  };
  const server = await ownServer(job, after);
  if (!server) return refusal(pointers, ELSEWHERE);

  for (const batch of batches(pointers)) {
    try {
      const offers = await server.batch("upload", batch);
      const refused = batch.filter(({ oid }) => !offers.has(oid) || offers.get(oid)?.error);
      if (refused.length > 0) return refusal(refused, "The LFS server does not accept it.");
      // An offer with no action means that the server has the content.
      const lacking = new Set(batch.filter(({ oid }) => offers.get(oid)?.actions?.upload));
      for await (const { pointer, content } of stage.lfsContent([...lacking])) {
        const offer = offers.get(pointer.oid);
        if (offer && lacking.delete(pointer)) await server.upload(offer, pointer, content);
      }
      if (lacking.size > 0) return refusal([...lacking], NO_CONTENT);
    } catch (error) {
      rethrowOutage(job, error, PATIENCE.push);
      if (!(isOutage(error) || error instanceof Unavailable || error instanceof PrivateAddressError)) throw error;
      return refusal(batch, (error as Error).message);
    }
  }
  return undefined;
}

async function unpushedCommits(job: Job, submodules: readonly Submodule[]): Promise<Flaw[]> {
  if (submodules.length === 0) return [];
  const sources = sourcesOf(job, job.lease.signal);
  const trust = likeDefaultBranch(job, sources);
  const flaws: Flaw[] = [];
  for (const submodule of submodules) {
    const failure = await fetchSubmodule(sources, submodule, { parent: sources.own.url, trust }).catch(
      (error) => error,
    );
    if (failure instanceof NoSuchCommit) flaws.push({ path: submodule.path, reason: UNPUSHED });
    // One that stays out of reach may well have the commit. Verification says that it was left empty.
    else rethrowOutage(job, failure);
  }
  return flaws;
}

/** A pointer that only moved needs nothing. */
async function newPointers(stage: Stage, from: string, files: readonly LfsFile[]): Promise<Pointer[]> {
  const pointers = new Map(files.flatMap(({ pointer }) => (pointer ? [[pointer.oid, pointer] as const] : [])));
  if (pointers.size === 0) return [];
  for (const { pointer } of (await stage.externals(from)).lfsFiles) pointers.delete(pointer?.oid ?? "");
  return [...pointers.values()];
}

/** Content goes to the repository's own server only. The model could name any other. */
async function ownServer(job: Job, { lfsConfig }: Externals): Promise<LfsServer | undefined> {
  const sources = sourcesOf(job, job.lease.signal);
  const server = await lfsServerOf(sources, sources.own, lfsConfig, async () => false).catch((error) =>
    rethrowOutage(job, error),
  );
  return server && server.source === sources.own ? server : undefined;
}

function batches(pointers: readonly Pointer[]): Pointer[][] {
  return Array.from({ length: Math.ceil(pointers.length / LFS_BATCH) }, (_, index) =>
    pointers.slice(index * LFS_BATCH, (index + 1) * LFS_BATCH),
  );
}
