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
    "snapshot.take": (_, context) => inTurn(context, async (store) => ({ tree: await store.take() })),
    "snapshot.pack": ({ tree, since }, context) =>
      inTurn(context, async (store) => ({ base64: await store.pack(tree, since) })),
    "snapshot.restore": ({ tree, packs }, context) =>
      inTurn(context, async (store) => {
        await store.restore(tree, packs);
        return {};
      }),
  };
}
