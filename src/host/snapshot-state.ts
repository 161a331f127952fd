import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { meansFullDisk } from "../session/outage.ts";
import { withAttachments } from "./lfs/packs.ts";
import { fileAt, Stamps, statAt } from "./snapshot-files.ts";
import { type Entry, GITLINK, type IndexEntry, type Shadow } from "./snapshot-git.ts";
import { objectsNamedIn, putFile, quoted, RepositoryState, type SavedRepository } from "./snapshot-repository.ts";

const MAX_FILE_BYTES = 2 ** 20;
const MAX_FILES_BYTES = 8 * 2 ** 20;
const MAX_PACK_BYTES = 16 * 2 ** 20;
/** History that is too large, as after a commit of a build, is saved without its largest files. */
const FILTERS = [[], ["--filter=blob:limit=1m"], ["--filter=blob:limit=32k"]];

/** A file that a checkpoint keeps byte for byte, if it is small. */
export interface Kept {
  readonly path: string;
  /** Set where the tree has it, so that it is kept only if git converted it. */
  readonly inTree?: boolean;
}

/** `null` stands for a file that has been deleted. */
type SavedFile = { readonly id: string; readonly mode: number } | null;

/** The blob that a checkpoint's `state` names. Paths are relative to the workspace. */
interface Manifest {
  readonly repositories: readonly (SavedRepository & { readonly path: string })[];
  readonly gitFiles: readonly (readonly [string, SavedFile])[];
  readonly files: readonly (readonly [string, SavedFile])[];
  /** The files that the model wrote and that stay behind. */
  readonly written: readonly string[];
}

interface Stored {
  readonly file: SavedFile | undefined;
  readonly bytes: number;
  readonly named: readonly string[];
  readonly converted: boolean;
}

/** What a workspace has beside its tree: git's own state, and the files that the tree does not hold as they are. */
export class WorkspaceState {
  readonly repositories: readonly RepositoryState[];
  readonly #shadow: Shadow;
  /** Apart from the shadow's objects, which then show what git itself has stored. */
  readonly #objects: string;
  readonly #stamps: Stamps;
  readonly #stored = new Map<string, Stored>();
  /** The objects that earlier packs have, with all that they lead to. */
  readonly #packed = new Set<string>();
  /** The commits and trees among them. */
  readonly #tips = new Set<string>();
  #last: string | undefined;
  #failed: string | undefined;
  /** Whether anything has been left out of a state. */
  partial = false;

  private constructor(shadow: Shadow, repositories: readonly RepositoryState[]) {
    this.#shadow = shadow;
    this.repositories = repositories;
    this.#objects = join(shadow.folder, "state");
    this.#stamps = new Stamps(shadow.root);
    mkdirSync(this.#objects, { recursive: true });
  }

  /** Whatever the workspace has now, a new checkout will have too. */
  static async open(shadow: Shadow, commit: string, entries: IndexEntry[]): Promise<WorkspaceState> {
    return new WorkspaceState(shadow, await RepositoryState.open(shadow, "", commit, entries));
  }

  /** Where it cannot be saved, the state before it stands. The tree matters more. */
  async save(
    parts: { kept: readonly Kept[]; written: readonly string[]; reverted: readonly Entry[] },
    maxBytes: number,
  ): Promise<{ state?: string; statePack?: string }> {
    let id: string | undefined;
    try {
      const { manifest, named } = await this.#describe(parts);
      if (!this.#last && Object.values(manifest).every((list) => list.length === 0)) return {};
      id = this.#writeBlob(Buffer.from(JSON.stringify(manifest)));
      if (id === this.#failed) return { state: this.#last };
      const statePack = this.#packed.has(id) ? undefined : await this.#pack(id, manifest, named, maxBytes);
      this.#last = id;
      return { state: id, statePack };
    } catch (error) {
      if (meansFullDisk((error as Error).message)) throw error;
      this.#failed = id;
      this.partial = true;
      return { state: this.#last };
    }
  }

  /** `layOut` writes the tree's files. Resolves to the files that the model wrote and that stay behind. */
  async restore(id: string, layOut: () => Promise<unknown>): Promise<readonly string[]> {
    const manifest: Manifest = JSON.parse((await this.#readBlobs([id]))[0]?.toString() ?? "");
    for (const { objects } of this.repositories) await sharePacks(this.#shadow, objects);
    await this.#putFiles(manifest.gitFiles);
    await layOut();
    for (const { path, ...saved } of manifest.repositories) {
      await this.repositories.find((repository) => repository.path === path)?.restore(saved);
    }
    await this.#putFiles(manifest.files);
    for (const each of [id, ...blobsOf(manifest)]) this.#packed.add(each);
    this.#last = id;
    return manifest.written;
  }

  async #describe(parts: Parameters<WorkspaceState["save"]>[0]): Promise<{ manifest: Manifest; named: string[] }> {
    const repositories: Manifest["repositories"][number][] = [];
    const gitFiles: [string, SavedFile][] = [];
    const named: string[] = [];
    for (const repository of this.repositories) {
      const saved = await repository.save(repository.path ? [] : parts.reverted);
      if (Object.keys(saved).length > 0) repositories.push({ path: repository.path, ...saved });
      for (const path of repository.changedFiles()) {
        const stored = this.#store(path, MAX_FILES_BYTES);
        if (stored.file !== undefined) gitFiles.push([path, stored.file]);
        for (const id of stored.named) if (!repository.known.has(id)) named.push(id);
      }
    }

    const files: [string, SavedFile][] = [];
    let room = MAX_FILES_BYTES;
    for (const { path, inTree } of parts.kept) {
      const { file, bytes, converted } = this.#store(path, MAX_FILE_BYTES, inTree);
      if (file === undefined || bytes > room || (inTree && !converted)) continue;
      room -= bytes;
      files.push([path, file]);
    }
    return { manifest: { repositories, gitFiles, files, written: parts.written }, named };
  }

  /** Reads a file only when it has changed. */
  #store(path: string, maxBytes: number, inTree = false): Stored {
    const { root, folder } = this.#shadow;
    const known = this.#stored.get(path);
    if (known && (inTree || known.file !== undefined) && this.#stamps.changed([path]).length === 0) return known;
    this.#stamps.renew([path]);
    const stats = statAt(root, path);
    let stored: Stored = { file: stats ? undefined : null, bytes: 0, named: [], converted: false };
    if (stats && stats.size <= maxBytes && (stats.isSymbolicLink() || (stats.isFile() && stats.mode & 0o400))) {
      const file = fileAt(root, path);
      const content = stats.isFile() ? readFileSync(file) : readlinkSync(file, "buffer");
      // Checking such a file out again would give it other line endings, or another byte order.
      const convertible = content.includes("\r\n") || /^(?:fffe|feff)/.test(content.toString("hex", 0, 2));
      const converted = convertible && !existsSync(looseFile(join(folder, "objects"), blobOf(content).id));
      const saved = converted || !inTree ? { id: this.#writeBlob(content), mode: stats.mode } : undefined;
      const named = saved && path.includes(".git/") ? objectsNamedIn(content.toString("latin1")) : [];
      stored = { file: saved, bytes: content.length, named, converted };
    }
    this.#stored.set(path, stored);
    return stored;
  }

  /** What the files of a git directory name is what it can reach: branches, the stash, the log of each, a rebase. */
  async #pack(id: string, manifest: Manifest, named: readonly string[], maxBytes: number): Promise<string> {
    const { git } = this.#shadow;
    const env = {
      GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted([this.#objects, ...this.repositories.map((each) => each.objects)]),
    };
    const trees = manifest.repositories.flatMap(({ index }) => index?.tree ?? []);
    const tips = [...new Set([...named, ...trees])].filter((each) => !this.#tips.has(each));
    const old = [...this.repositories.flatMap(({ commit }) => [commit, `${commit}^{tree}`]), ...this.#tips];
    const input = [...tips.map((each) => `${each} +`), ...old.map((each) => `${each} -`), ""].join("\n");
    const found = await git(["cat-file", "--batch-check=%(rest)%(objectname)"], { input, env });
    const revisions = (found.match(/^[+-]\w{40}$/gm) ?? []).map((line) => line.replace("+", "").replace("-", "^"));

    const blobs = [id, ...blobsOf(manifest)].filter((each) => !this.#packed.has(each));
    const wanted = await withAttachments(this.#shadow, [...revisions, ...blobs, ""].join("\n"), env);
    const options = { input: wanted, env, maxBytes: Math.min(maxBytes, MAX_PACK_BYTES) };
    const packWith = ([filter = [], ...stricter]: readonly string[][]): Promise<string> =>
      git(["pack-objects", "--revs", "--stdout", "--quiet", ...filter], options).catch((error) => {
        if (stricter.length === 0) throw error;
        this.partial = true;
        return packWith(stricter);
      });
    const pack = await packWith(FILTERS);
    for (const each of blobs) this.#packed.add(each);
    for (const each of tips) this.#tips.add(each);
    return Buffer.from(pack, "latin1").toString("base64");
  }

  async #putFiles(files: Manifest["files"]): Promise<void> {
    const { root } = this.#shadow;
    // First, since a folder of refs may have taken the place of one.
    for (const [path, file] of files)
      if (!file && statAt(root, path)) await rm(fileAt(root, path), { recursive: true });
    const present = files.flatMap(([path, file]) => (file ? { path, ...file } : []));
    const contents = await this.#readBlobs(present.map(({ id }) => id));
    for (const [index, { path, mode }] of present.entries()) {
      // A state that is older than the tree can have a file where the tree has none of its folders.
      await putFile(root, path, contents[index] as Buffer, mode).catch(() => {});
    }
  }

  async #readBlobs(ids: readonly string[]): Promise<Buffer[]> {
    if (ids.length === 0) return [];
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted(this.repositories.map(({ objects }) => objects)) };
    const output = await this.#shadow.git(["cat-file", "--batch=%(objectsize)"], { input: `${ids.join("\n")}\n`, env });
    let end = -1;
    return ids.map((id) => {
      const start = output.indexOf("\n", end + 1) + 1;
      end = start + Number(output.slice(end + 1, start));
      if (Number.isNaN(end)) throw new Error(`The checkpoint lacks the object ${id}.`);
      return Buffer.from(output.slice(start, end), "latin1");
    });
  }

  /** As `git hash-object -w` would, without a process for each. */
  #writeBlob(content: Buffer): string {
    const { id, object } = blobOf(content);
    const file = looseFile(this.#objects, id);
    if (!existsSync(file)) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, deflateSync(object, { level: 1 }));
    }
    return id;
  }
}

/** Gives a repository the objects that came from checkpoints. */
export function sharePacks({ folder }: Shadow, objects: string): Promise<void> {
  return cp(join(folder, "objects/pack"), join(objects, "pack"), { recursive: true, force: false });
}

function blobOf(content: Buffer): { id: string; object: Buffer } {
  const object = Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
  return { id: createHash("sha1").update(object).digest("hex"), object };
}

function looseFile(objects: string, id: string): string {
  return join(objects, id.slice(0, 2), id.slice(2));
}

function blobsOf({ repositories, gitFiles, files }: Manifest): string[] {
  const conflicts = repositories.flatMap(({ index }) => index?.conflicts ?? []).filter(({ mode }) => mode !== GITLINK);
  return [...conflicts.map(({ id }) => id), ...[...gitFiles, ...files].flatMap(([, file]) => file?.id ?? [])];
}
