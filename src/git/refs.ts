import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hash, type Repository } from "./command.ts";
import { fetchInto, listRemote, type Remote } from "./remote.ts";

/** A branch or a tag of the remote. */
export interface Ref {
  /** In full, as `refs/tags/v1`. */
  readonly name: string;
  readonly id: string;
  /** For an annotated tag, the commit that it names. */
  readonly target?: string;
}

/** The remote's branches and tags, as a clone would have them. */
export interface RemoteRefs {
  list(): Promise<Ref[]>;
  /** The rest of the name of each ref that begins with `prefix`, whether or not a clone would have it. */
  under(prefix: string): Promise<string[]>;
  /** Brings the objects of these refs, and keeps them until the next call. */
  fetch(refs: readonly Ref[], signal?: AbortSignal): Promise<void>;
  /** Brings those that cost next to nothing, given the history of `commit`, and says which they are. */
  fetchNear(refs: readonly Ref[], commit: string): Promise<Ref[]>;
  /** What was last fetched, and when. */
  last(): Promise<{ refs: Ref[]; at: number }>;
}

const SEEN = "refs/seen/";
/** So many hashes fit on any command line. */
const BATCH = 5_000;

/**
 * A mirror keeps them in its `packed-refs`, which nothing else writes to. Replacing that one file needs no lock, and
 * takes no longer for thousands of refs than for a few.
 */
export function remoteRefs(mirror: Repository, remote: Remote): RemoteRefs {
  const file = join(mirror.folder, "packed-refs");

  async function last(): Promise<{ refs: Ref[]; at: number }> {
    if (!existsSync(file)) return { refs: [], at: 0 };
    const lines = (await readFile(file, "utf8")).matchAll(/^(\w{40}) refs\/seen\/(.+)$/gm);
    const refs = Array.from(lines, ([, id = "", name]) => ({ id, name: `refs/${name}` }));
    return { refs, at: (await stat(file)).mtimeMs };
  }

  async function lacking(refs: readonly Ref[]): Promise<Set<string>> {
    const known = new Set((await last()).refs.map(({ id }) => id));
    const isKept = (id: string): boolean => existsSync(join(mirror.folder, "refs/kept", id));
    return new Set(refs.map(({ id }) => id).filter((id) => !known.has(id) && !isKept(id)));
  }

  async function bring(ids: readonly string[], signal?: AbortSignal): Promise<void> {
    for (let start = 0; start < ids.length; start += BATCH) {
      await fetchInto(mirror, remote, ids.slice(start, start + BATCH), signal);
    }
  }

  return {
    last,
    async under(prefix) {
      const lines = (await listRemote(mirror, remote, `${prefix}*`)).split("\n");
      return lines.flatMap((line) => line.split(`\t${prefix}`)[1] ?? []);
    },
    async list() {
      const lines = [...(await listRemote(mirror, remote)).matchAll(/^([0-9a-f]{40})\t(refs\/(?:heads|tags)\/.+)$/gm)];
      const ids = new Map(lines.map(([, id = "", name = ""]) => [name, id]));
      return [...ids]
        .filter(([name]) => isRefName(name))
        .map(([name, id]) => ({ name, id, target: ids.get(`${name}^{}`) }));
    },

    async fetch(refs, signal) {
      await bring([...(await lacking(refs))], signal);
      const draft = `${file}.${randomUUID()}`;
      await writeFile(draft, packedRefs(refs.map(({ id, name }) => ({ id, name: name.replace("refs/", SEEN) }))));
      await rename(draft, file);
    },

    async fetchNear(refs, commit) {
      const history = new Set((await mirror.text(["rev-list", hash(commit)])).split("\n"));
      const missing = await lacking(refs);
      const near = refs.filter(({ id, target = id }) => !missing.has(id) || history.has(target));
      await bring(near.filter(({ id, target }) => target && missing.has(id)).map(({ id }) => id));
      return near;
    },
  };
}

/** The text of a `packed-refs` file. */
export function packedRefs(refs: readonly Ref[]): string {
  const lines = refs.map(({ id, name }) => ({ key: Buffer.from(name), text: `${id} ${name}\n` }));
  lines.sort((a, b) => Buffer.compare(a.key, b.key));
  return `# pack-refs with: sorted \n${lines.map(({ text }) => text).join("")}`;
}

/** The rules of git-check-ref-format(1). */
export function isRefName(name: string): boolean {
  return !/[\0- ~^:?*[\\\x7f]|\.\.|@\{|(?:^|\/)(?:\.|\/|$)|\.$|\.lock(?:\/|$)/.test(name);
}
