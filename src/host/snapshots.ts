import type { SnapshotParams } from "../sandbox/protocol/snapshots.ts";
import type { Handlers, HostContext } from "./handlers.ts";
import { SnapshotStore } from "./snapshot-store.ts";

/** The first call reads what the workspace's repository tracks, so make it before the agent can change that. */
export const snapshotHandlers: Handlers<keyof SnapshotParams> = createSnapshotHandlers();

function createSnapshotHandlers(): Handlers<keyof SnapshotParams> {
  const stores = new Map<string, SnapshotStore>();
  let last: Promise<unknown> = Promise.resolve();

  function inTurn<T>({ root, scratch, signal }: HostContext, action: (store: SnapshotStore) => Promise<T>): Promise<T> {
    const result = last.then(async () => {
      signal.throwIfAborted();
      const store = stores.get(scratch) ?? (await SnapshotStore.open(root, scratch));
      stores.set(scratch, store);
      return action(store);
    });
    last = Promise.allSettled([result]);
    return result;
  }

  return {
    "snapshot.take": ({ paths, packSince, patchSince, repositoryOnly }, context) =>
      inTurn(context, async (store) => {
        if (repositoryOnly && !store.inRepository) throw new Error("The folder is not in a git repository.");
        const tree = await store.take(paths);
        const [pack, patch] = await Promise.all([
          packSince && packSince !== tree ? store.pack(tree, packSince) : undefined,
          patchSince && patchSince !== tree ? store.patch(tree, patchSince) : undefined,
        ]);
        return { tree, pack, patch };
      }),
    "snapshot.restore": ({ tree, packs }, context) =>
      inTurn(context, async (store) => {
        await store.restore(tree, packs);
        return {};
      }),
  };
}
