import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { appendFile, chmod, mkdir, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Clone } from "./clone.ts";
import { type Env, gitEnvironment, hash, Repository } from "./command.ts";
import { boundedDiff } from "./diff.ts";
import { externalsOf } from "./externals.ts";
import { commitFiles, fileVersions } from "./files.ts";
import { storeBeside } from "./lfs/pointer.ts";
import { pullDiff } from "./pull-diff.ts";
import { remoteRefs } from "./refs.ts";
import { fetchInto, type Remote } from "./remote.ts";
import { createShelf } from "./shelf.ts";
import { createStage } from "./stage.ts";
import type { Mirror } from "./types.ts";

/** A file in the mirror, whose time is that of the last opening. */
export const USED = "used";
/** A folder in the mirror, with the mirrors of its submodules and of other LFS servers. */
export const RELATED = "related";

const MIRROR_SETTINGS = `[gc]
auto = 0
[core]
filesRefLockTimeout = 10000
packedRefsTimeout = 10000
`;

interface MirrorOptions extends Remote {
  readonly folder: string;
  /** The worker's environment. Git gets its PATH and its proxy and certificate variables. */
  readonly env: Env;
}

/**
 * Opens the mirror in `folder`, making it if need be, without using the network.
 *
 * It has no branches. Each commit that a run asks for gets the ref `refs/kept/<hash>`, which never moves, so fetches
 * need no lock between them and a force-push takes nothing away from a parked run. The ref's file has the
 * time of its last use, by which the sweep lets it go.
 */
export async function openMirror(options: MirrorOptions): Promise<Mirror> {
  const { folder, env: given, ...remote } = options;
  const env = gitEnvironment(given);
  const mirror = new Repository(resolve(folder), env);
  const objects = join(mirror.folder, "objects");
  if (!existsSync(objects)) await create(mirror);
  await writeFile(join(mirror.folder, USED), "\n");
  if (await mkdir(storeBeside(objects), { recursive: true })) await chmod(storeBeside(objects), 0o755);

  async function borrowing(repository: Repository): Promise<Repository> {
    await writeFile(join(repository.folder, "objects/info/alternates"), `${objects}\n`);
    return repository;
  }

  return {
    objects,
    remote,
    env,
    refs: remoteRefs(mirror, remote),
    externals: (commit) => externalsOf(mirror, commit),
    fetch: (refs) => fetchRefs(mirror, remote, refs),
    ensure: (commits) => ensureCommits(mirror, remote, commits),
    files: (commit) => commitFiles(mirror, commit),
    versions: (commit) => fileVersions(mirror, commit),
    diff: (base, head, maxBytes) => boundedDiff(mirror, base, head, maxBytes),
    pullDiff: (base, head) => pullDiff(mirror, base, head),
    stage: async (folder) => createStage(await borrowing(await initBare(folder, env)), remote),
    shelf: async (folder) => createShelf(await initBare(folder, env), remote),

    related(other) {
      // What a token fetched must not be found by a run that has none.
      const name = createHash("sha256")
        .update(`${other.url} ${other.token ? "private" : "public"}`)
        .digest("hex");
      return openMirror({ ...other, env, folder: join(mirror.folder, RELATED, `${name.slice(0, 32)}.git`) });
    },

    async checkout(commit, folder, change) {
      const clone = await Clone.create(folder, env);
      await clone.borrow(objects);
      if (change) await clone.repository.run(["unpack-objects", "-q"], { input: change.pack });
      const author = { name: "Countersign", email: "countersign@localhost", date: new Date() };
      const draft = change && { tree: change.tree, parents: [commit], message: "Make the change", author };
      const head = draft ? await createStage(clone.repository, remote).commit(draft) : commit;
      await clone.checkOut(head);
      return { clone, head };
    },
  };
}

/** Each run makes several, and without a working tree there is nothing about the file system for git to find out. */
async function initBare(folder: string, env: Env): Promise<Repository> {
  const repository = new Repository(resolve(folder), env);
  for (const path of ["objects/info", "refs"]) await mkdir(join(repository.folder, path), { recursive: true });
  await writeFile(join(repository.folder, "HEAD"), "ref: refs/heads/main\n");
  await writeFile(join(repository.folder, "config"), "[core]\nbare = true\n");
  return repository;
}

/** Builds the mirror aside and renames it, so that no other process meets half of one. */
async function create({ folder, env }: Repository): Promise<void> {
  // Whatever the umask, a sandbox's user must be able to read the objects.
  const draft = new Repository(`${folder}.${randomUUID()}`, env);
  await mkdir(draft.folder, { recursive: true });
  try {
    await draft.run(["init", "--quiet", "--template=", "--initial-branch=main", "--bare", "--shared=0644"]);
    await appendFile(join(draft.folder, "config"), MIRROR_SETTINGS);
    await rename(draft.folder, folder);
  } catch (error) {
    await rm(draft.folder, { recursive: true, force: true });
    if (!existsSync(join(folder, "objects"))) throw error;
  }
}

async function fetchRefs(mirror: Repository, remote: Remote, refs: readonly string[]): Promise<Map<string, string>> {
  if (refs.length === 0) return new Map();
  const incoming = `refs/incoming/${randomUUID()}/`;
  // Git fails on a name that the remote lacks, but not on a pattern. `refs/heads/mai*n` matches little else.
  const patterns = refs.map((ref) => ref.replace(/.$/u, "*$&"));
  await fetchInto(
    mirror,
    remote,
    patterns.map((pattern) => `+${pattern}:${incoming}${pattern}`),
  );

  const listing = await mirror.text(["for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", incoming]);
  const arrived = listing
    .split("\n")
    .filter(Boolean)
    .map((line) => [line.slice(41), line.slice(0, 40)] as const);
  const found = new Map(arrived.filter(([ref]) => refs.includes(ref)));
  const deletions = arrived.map(([ref]) => `delete ${incoming}${ref}\n`);
  await updateRefs(mirror, [...(await unkept(mirror, [...found.values()])).map(keeping), ...deletions]);
  return found;
}

async function ensureCommits(mirror: Repository, remote: Remote, commits: readonly string[]): Promise<void> {
  const fresh = await unkept(mirror, commits.map(hash));
  const missing: string[] = [];
  for (const commit of fresh) {
    // A fetch that is under way, or was killed, can leave a commit without its files.
    const whole = await mirror.run(["rev-list", "--quiet", "--objects", commit, "--not", "--all"], { answers: [128] });
    if (whole.exitCode !== 0) missing.push(commit);
  }
  if (missing.length > 0) await fetchInto(mirror, remote, missing);
  await updateRefs(mirror, fresh.map(keeping));
}

/** Marks the commits that are kept as used, and gives the others, in the order in which every process locks them. */
async function unkept(mirror: Repository, commits: readonly string[]): Promise<string[]> {
  const now = new Date();
  const fresh: string[] = [];
  for (const id of [...new Set(commits)].sort()) {
    await utimes(join(mirror.folder, "refs/kept", id), now, now).catch(() => fresh.push(id));
  }
  return fresh;
}

function keeping(commit: string): string {
  return `update refs/kept/${commit} ${commit}\n`;
}

async function updateRefs(mirror: Repository, commands: readonly string[]): Promise<void> {
  if (commands.length > 0) await mirror.run(["update-ref", "--stdin"], { input: commands.join("") });
}
