import { dirname, isAbsolute, join } from "node:path";
import { MAX_OMISSIONS } from "../sandbox/protocol/constants.ts";
import type { Params, Result } from "../sandbox/protocol/methods.ts";
import type { Checkout, LeftBehind } from "../sandbox/protocol/snapshots.ts";
import { unpackAttachments, withAttachments } from "./lfs/packs.ts";
import { locate } from "./paths.ts";
import { statAt, TICK_MS } from "./snapshot-files.ts";
import { createShadow, enter, GITLINK, OutputTooLarge, raw, readable, type Shadow } from "./snapshot-git.ts";
import {
  findInSubmodules,
  keptFiles,
  leftBehind,
  leftOut,
  overruledSubmodules,
  shown,
  writtenAt,
} from "./snapshot-omissions.ts";
import { describePatch } from "./snapshot-patch.ts";
import { sharePacks, WorkspaceState } from "./snapshot-state.ts";
import { WorkspaceTree } from "./snapshot-tree.ts";
import { moveSubmodule } from "./submodules.ts";

const MAX_PACK_BYTES = 64 * 2 ** 20;
/** More might not fit on a command line. */
const MAX_WRITTEN_AT_ONCE = 500;

/** The snapshots of one workspace. Calls must not overlap. */
export class SnapshotStore {
  readonly #shadow: Shadow;
  readonly #tree: WorkspaceTree;
  /** Both are absent for a person's own checkout, which outlives the sandbox. */
  readonly #checkout: Checkout | undefined;
  readonly #state: WorkspaceState | undefined;

  private constructor(shadow: Shadow, tree: WorkspaceTree, checkout?: Checkout, state?: WorkspaceState) {
    this.#shadow = shadow;
    this.#tree = tree;
    this.#checkout = checkout;
    this.#state = state;
  }

  static async open(root: string, scratch: string, checkout: Checkout | undefined): Promise<SnapshotStore> {
    const shadow = await createShadow(root, join(scratch, "snapshots.git"));
    const tree = new WorkspaceTree(shadow, checkout);
    await tree.follow();
    const state = checkout && (await WorkspaceState.open(shadow, checkout.commit, [...tree.index.entries.values()]));
    return new SnapshotStore(shadow, tree, checkout, state);
  }

  get inRepository(): boolean {
    return this.#shadow.ownIndex !== undefined;
  }

  async take(params: Params["snapshot.take"]): Promise<Result<"snapshot.take">> {
    const { paths, packSince, patchSince, room = MAX_PACK_BYTES, submodules } = params;
    const { git, root } = this.#shadow;
    const tree = await this.#tree.take(paths?.map(raw));
    const packing = packSince && packSince !== tree ? this.#pack(tree, packSince, room) : undefined;
    // There is no patch when the earlier snapshot went with the workspace's history.
    const patching =
      patchSince && patchSince !== tree ? describePatch(git, patchSince, tree).catch(() => {}) : undefined;
    const [pack, patch] = await Promise.all([packing, patching]);
    if (pack instanceof OutputTooLarge) {
      if (this.#tree.tighten(room)) return this.take({ ...params, paths: undefined });
      throw new Error(
        `The workspace's changes come to more than ${Math.floor(room / 2 ** 20)} MiB, so they cannot be saved.`,
      );
    }
    const taken = { tree, pack, patch: patch ?? undefined };
    if (!this.#state || !packSince) return taken;

    const { index, pending, written } = this.#tree;
    if (submodules) await findInSubmodules(root, this.#state.repositories.slice(1), this.#tree);
    const behind = leftBehind(root, index, pending, written);
    const parts = {
      kept: keptFiles(root, this.#tree, behind),
      written: behind.map(({ path }) => path),
      reverted: this.#tree.notForIndex,
    };
    return {
      ...taken,
      ...(await this.#state.save(parts, (room - ((pack?.length ?? 0) * 3) / 4) / 2)),
      partialState: this.#state.partial || undefined,
      leftOut: shown(leftOut(root, this.#tree), MAX_OMISSIONS),
      leftBehind: shown([...overruledSubmodules(this.#tree), ...behind], MAX_OMISSIONS),
    };
  }

  async restore({ tree, packs, state }: Params["snapshot.restore"]): Promise<void> {
    const shadow = this.#shadow;
    for (const pack of packs) await shadow.git(["index-pack", "--stdin"], { input: Buffer.from(pack, "base64") });
    await unpackAttachments(shadow);
    const present = await this.#tree.take();
    const layOut = async (): Promise<void> => {
      for (const { path, after } of await this.#tree.layOut(present, tree)) {
        // A state says itself where the submodules that it knows stand.
        const moves = after.mode === GITLINK && !(state && statAt(shadow.root, `${path}/.git`));
        if (moves) await moveSubmodule(shadow.root, readable(path), after.id);
      }
    };
    if (state && this.#state) for (const path of await this.#state.restore(state, layOut)) this.#tree.written.add(path);
    else await layOut();

    // Without its state, a tree's ignored files and submodule entries are in no index. And its ignore rules may
    // uncover files that `setup` left.
    const reached = await this.#tree.takeRestored();
    if (reached === tree) return;
    const changes = await this.#tree.layOut(reached, tree);
    if (shadow.ownIndex) {
      await sharePacks(shadow, join(dirname(shadow.ownIndex), "objects"));
      const entries = changes.map(({ after }) => after);
      await enter(shadow, entries, { GIT_INDEX_FILE: shadow.ownIndex });
    }
    await this.#tree.takeRestored();
  }

  async written({ paths, withinMs, folders = false }: Params["snapshot.written"]): Promise<LeftBehind[]> {
    const { root } = this.#shadow;
    const sinceMs = Date.now() - (withinMs ?? 0) - TICK_MS;
    const named = withinMs === undefined ? paths : paths.flatMap((path) => followed(path, root));
    const inside = named.filter((path) => path !== "." && !isAbsolute(path)).map(raw);
    const found = withinMs === undefined ? inside : inside.flatMap((path) => writtenAt(root, path, sinceMs, folders));
    const files = [...new Set(found)].slice(0, MAX_WRITTEN_AT_ONCE);
    if (files.length === 0) return [];

    for (const path of files) this.#tree.written.add(path);
    await this.#tree.follow();
    const { index, pending } = this.#tree;
    const unknown = files.filter((path) => !index.tracks(path) && !pending.added.has(path));
    if (unknown.length === 0) return [];
    return shown(leftBehind(root, index, await index.pending(unknown), unknown), MAX_OMISSIONS);
  }

  /** The pack in Base64, unless it is larger than `maxBytes`. */
  async #pack(tree: string, since: string, maxBytes: number): Promise<string | OutputTooLarge> {
    const pack = async (known: readonly string[]): Promise<string | OutputTooLarge> => {
      const revisions = [tree, ...known.map((id) => `^${id}^{tree}`), ""].join("\n");
      const input = await withAttachments(this.#shadow, revisions);
      try {
        const bytes = await this.#shadow.git(["pack-objects", "--revs", "--stdout", "--quiet"], { input, maxBytes });
        return Buffer.from(bytes, "latin1").toString("base64");
      } catch (error) {
        if (error instanceof OutputTooLarge) return error;
        throw error;
      }
    };
    // A file that goes back to how the commit has it need not be sent.
    const commit = this.#checkout ? [this.#checkout.commit] : [];
    return pack([since, ...commit]).catch(async () => {
      // Objects have gone with the workspace's history, and `since` may be among them.
      await this.#tree.mend();
      return pack(commit);
    });
  }
}

/** A path that a command named may lead nowhere. */
function followed(path: string, root: string): string[] {
  try {
    return [locate({ path }, root).path];
  } catch {
    return [];
  }
}
