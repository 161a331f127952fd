import { PACK_PIECE_BYTES } from "../sandbox/protocol/constants.ts";
import type { Checkout, SnapshotParams } from "../sandbox/protocol/snapshots.ts";
import type { Handlers, HostContext } from "./handlers.ts";
import { SnapshotStore } from "./snapshot-store.ts";

const PACKS = ["pack", "statePack"] as const;
const inBase64 = (bytes: number): number => (bytes / 3) * 4;

/** The first call notes what the checkout and `setup` left, so make it before the agent can change that. */
export const snapshotHandlers: Handlers<keyof SnapshotParams> = createSnapshotHandlers();

function createSnapshotHandlers(): Handlers<keyof SnapshotParams> {
  const stores = new Map<string, SnapshotStore>();
  let last: Promise<unknown> = Promise.resolve();
  const outgoing = new Map<string, string>();
  const incoming: string[][] = [];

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
        const taken = await store.take(params);
        if (!params.holdLargePacks) return taken;
        outgoing.clear();
        for (const name of PACKS) {
          const pack = taken[name] ?? "";
          if (pack.length <= inBase64(PACK_PIECE_BYTES)) continue;
          outgoing.set(name, pack);
          taken[name] = undefined;
          taken.held = { ...taken.held, [name]: Buffer.byteLength(pack, "base64") };
        }
        return taken;
      }),
    "snapshot.readPack": async ({ name, offset }) => ({
      piece: outgoing.get(name)?.slice(inBase64(offset), inBase64(offset + PACK_PIECE_BYTES)) ?? "",
    }),
    async "snapshot.writePack"({ piece, first }) {
      if (first) incoming.push([]);
      incoming.at(-1)?.push(piece);
      return {};
    },
    "snapshot.restore": (params, context) =>
      inTurn(context, params.checkout, async (store) => {
        const sent = incoming.splice(0).map((pieces) => pieces.join(""));
        await store.restore({ ...params, packs: [...sent, ...params.packs] });
        return {};
      }),
    "snapshot.written": (params, context) =>
      inTurn(context, undefined, async (store) => ({ leftBehind: await store.written(params) })),
  };
}
