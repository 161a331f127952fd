import type { Checkout, SnapshotParams } from "../sandbox/protocol/snapshots.ts";
import type { Handlers, HostContext } from "./handlers.ts";
import { SnapshotStore } from "./snapshot-store.ts";

/** The first call notes what the checkout and `setup` left, so make it before the agent can change that. */
export const snapshotHandlers: Handlers<keyof SnapshotParams> = createSnapshotHandlers();

function createSnapshotHandlers(): Handlers<keyof SnapshotParams> {
  const stores = new Map<string, SnapshotStore>();
  let last: Promise<unknown> = Promise.resolve();

  function inTurn<T>(
    { root, scratch, signal }: HostContext,
    checkout: Checkout | undefined,
    action: (store: SnapshotStore) => Promise<T>,
  ): Promise<T> {
    const result = last.then(async () => {
      signal.throwIfAborted();
      const store = stores.get(scratch) ?? (await SnapshotStore.open(root, scratch, checkout));
      stores.set(scratch, store);
      return action(store);
    });
    last = Promise.allSettled([result]);
    return result;
  }

  return {
    "snapshot.take": (params, context) =>
      inTurn(context, params.checkout, async (store) => {
        if (params.repositoryOnly && !store.inRepository) throw new Error("The folder is not in a git repository.");
        return store.take(params);
      }),
    "snapshot.restore": (params, context) =>
      inTurn(context, params.checkout, async (store) => {
        await store.restore(params);
        return {};
      }),
    "snapshot.written": (params, context) =>
      inTurn(context, undefined, async (store) => ({ leftBehind: await store.written(params) })),
  };
}
