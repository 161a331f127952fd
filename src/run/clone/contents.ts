import { join, posix } from "node:path";
import pLimit from "p-limit";
import type { Clone } from "../../git/clone.ts";
import type { Externals, Submodule } from "../../git/externals.ts";
import { type Pointer, storeBeside } from "../../git/lfs/pointer.ts";
import type { Mirror, Stage } from "../../git/types.ts";
import { PrivateAddressError } from "../../sandbox/egress/lookup.ts";
import { isOutage } from "../../session/outage.ts";
import { abridge } from "../../session/shorten.ts";
import { rethrowOutage } from "../setback.ts";
import { type CloneParts, MAX_SUBMODULE_DEPTH } from "./job-sources.ts";
import { copyFromCheckout, download, MAX_LFS_GIB, wantedFiles } from "./lfs-content.ts";
import { lfsServerOf } from "./lfs-server.ts";
import { type Source, type Sources, type Trust, Unavailable } from "./sources.ts";
import { fetchSubmodule } from "./submodules.ts";

/** Every note begins so, which is how the briefing finds them among the notices. */
export const LACKS = "The workspace lacks";

const STILL_DOWN = "Its server does not answer. The worker's log says more.";

const MAX_SUBMODULES = 250;
const FETCHES = 8;
const NAMED_FILES = 3;

/** A commit of the workspace's repository, or of a submodule in it. */
export interface Tree {
  readonly source: Source;
  readonly commit: string;
  readonly trust: Trust;
  /** Without it, the content only goes into the mirrors. */
  readonly clone?: Clone;
  /** Whether its files are the ones in the folder. If not, a sandbox may check them out later. */
  readonly checkedOut: boolean;
  /** Holds the LFS content of a change that has not been pushed. */
  readonly stage?: Stage;
}

/** Brings a workspace what its trees name but do not hold: submodules and LFS content. A failure is a note, unless it may pass. */
export class Contents {
  readonly notes = new Set<string>();
  /** The folders that a sandbox must be able to read. */
  readonly borrowed = new Set<string>();
  /** The submodules that were checked out, by their path from the root. */
  readonly submodules = new Map<string, { readonly mirror: Mirror; readonly commit: string }>();
  /** The files that are left as pointers. */
  readonly pointers = new Set<string>();
  readonly #parts: CloneParts;
  readonly #sources: Sources;
  readonly #root: string;
  readonly #limit = pLimit(FETCHES);
  readonly #failures: unknown[] = [];

  constructor(parts: CloneParts, sources: Sources, root: string) {
    this.#parts = parts;
    this.#sources = sources;
    this.#root = root;
  }

  async add(tree: Tree): Promise<void> {
    await this.#add({
      ...tree,
      path: "",
      depth: 0,
      room: { submodules: MAX_SUBMODULES, bytes: MAX_LFS_GIB * 2 ** 30 },
    });
    // A run that has once waited for a server in vain does not wait again for each of its workspaces.
    if (this.#parts.run.all("notice").some(({ text }) => text.endsWith(STILL_DOWN))) return;
    for (const error of this.#failures) rethrowOutage(this.#parts, error);
  }

  async #add(place: Place): Promise<void> {
    const { source, commit, clone } = place;
    await this.#borrow(place, source.mirror);
    const externals = await (clone ?? source.mirror).externals(commit);
    const active = externals.submodules.filter(({ inactive }) => !inactive);
    await Promise.all([
      this.#addLfs(place, externals),
      ...active.map((submodule) =>
        this.#addSubmodule(place, submodule).catch((error) => {
          this.notes.add(
            `${LACKS} the submodule ${named(posix.join(place.path, submodule.path))}. ${this.#explain(error)}`,
          );
        }),
      ),
    ]);
  }

  async #addSubmodule(parent: Place, submodule: Submodule): Promise<void> {
    const { trust, checkedOut, room } = parent;
    const { commit } = submodule;
    const path = posix.join(parent.path, submodule.path);
    if (parent.depth === MAX_SUBMODULE_DEPTH || room.submodules-- <= 0) {
      throw new Unavailable(`At most ${MAX_SUBMODULES} submodules are checked out, ${MAX_SUBMODULE_DEPTH} deep.`);
    }
    const place = await this.#limit(async (): Promise<Place> => {
      const from = { parent: parent.source.url, trust, local: this.#local(path) };
      const source = await fetchSubmodule(this.#sources, submodule, from);
      const clone = await parent.clone?.submodule(submodule.name ?? submodule.path, submodule.path, source);
      const inner: Place = { source, commit, trust, clone, checkedOut, path, depth: parent.depth + 1, room };
      if (parent.clone && !clone) throw new Unavailable("Its name in `.gitmodules` is not one that git accepts.");
      await this.#borrow(inner, source.mirror);
      if (clone && checkedOut) {
        await clone.takeFolder(this.#root);
        await clone.checkOut(commit);
        this.submodules.set(path, { mirror: source.mirror, commit });
      }
      return inner;
    });
    await this.#add(place);
  }

  async #addLfs(place: Place, externals: Externals): Promise<void> {
    const { source, clone, trust, room, stage } = place;
    await clone?.markPlain(externals.lfsFiles.filter(({ pointer }) => !pointer));
    const files = (await wantedFiles(externals)).sort((a, b) => a.pointer.size - b.pointer.size);
    if (files.length === 0) return;
    const failures = new Map<string, unknown>();
    const needed = new Map<string, Pointer>();
    const tooMuch = new Unavailable(
      `A workspace gets at most ${MAX_LFS_GIB} GiB of LFS content, smallest files first.`,
    );
    for (const { pointer } of files) {
      room.bytes -= pointer.size;
      if (room.bytes >= 0) needed.set(pointer.oid, pointer);
      else failures.set(pointer.oid, tooMuch);
    }
    try {
      for await (const { pointer, content } of stage?.lfsContent([...needed.values()]) ?? []) {
        await clone?.addLfsContent(pointer, content);
        needed.delete(pointer.oid);
      }
      const local = this.#local(place.path);
      for (const oid of local ? await copyFromCheckout(source.mirror, local, [...needed.values()]) : [])
        needed.delete(oid);
      if (needed.size > 0) {
        const server = await lfsServerOf(this.#sources, source, externals.lfsConfig, trust);
        await this.#borrow(place, server.source.mirror);
        for (const [oid, error] of await download(server, [...needed.values()])) failures.set(oid, error);
      }
    } catch (error) {
      for (const oid of needed.keys()) failures.set(oid, error);
    }
    if (place.checkedOut) await clone?.fillLfs(files.filter(({ pointer }) => !failures.has(pointer.oid)));

    const left = new Map<string, string[]>();
    const reasons = new Map([...new Set(failures.values())].map((error) => [error, this.#explain(error)]));
    for (const { path, pointer } of files) {
      const reason = failures.has(pointer.oid) && reasons.get(failures.get(pointer.oid));
      if (!reason) continue;
      const paths = left.get(reason) ?? [];
      paths.push(posix.join(place.path, path));
      left.set(reason, paths);
      if (place.checkedOut) this.pointers.add(posix.join(place.path, path));
    }
    for (const [reason, paths] of left) {
      const more = paths.length > NAMED_FILES ? ` and ${paths.length - NAMED_FILES} more` : "";
      const names = `${paths.slice(0, NAMED_FILES).map(named).join(", ")}${more}`;
      this.notes.add(`${LACKS} the LFS content of ${names}, and has pointers in its place. ${reason}`);
    }
  }

  async #borrow({ clone }: Place, { objects }: Mirror): Promise<void> {
    this.borrowed.add(objects).add(storeBeside(objects));
    await clone?.borrow(objects);
  }

  #local(path: string): string | undefined {
    const { checkout } = this.#parts;
    return checkout && join(checkout.folder, path);
  }

  #explain(error: unknown): string {
    const isDown = isOutage(error);
    if (!isDown && (error instanceof Unavailable || error instanceof PrivateAddressError)) return error.message;
    if (this.#sources.signal.aborted) return "Fetching took too long.";
    this.#failures.push(error);
    this.#parts.log.warn({ err: error }, "Could not fetch a submodule or LFS content");
    return isDown ? STILL_DOWN : "It could not be fetched. The worker's log says why.";
  }
}

interface Place extends Tree {
  /** From the workspace's root. */
  readonly path: string;
  readonly depth: number;
  /** What the whole tree may still take. */
  readonly room: { submodules: number; bytes: number };
}

function named(path: string): string {
  return JSON.stringify(abridge(path, 200));
}
