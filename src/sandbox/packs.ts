// Packs travel in pieces. In one message a large one would be held four times over, and stall the worker.
import { PACK_PIECE_BYTES } from "./protocol/constants.ts";
import type { Params, Result } from "./protocol/methods.ts";
import type { Sandbox } from "./sandbox.ts";

type PackName = "pack" | "statePack";
type Snapshot = Omit<Result<"snapshot.take">, PackName | "held"> & Partial<Record<PackName, Buffer>>;

export async function takeSnapshot(sandbox: Sandbox, params: Params["snapshot.take"]): Promise<Snapshot> {
  const { held, ...taken } = await sandbox.call("snapshot.take", { ...params, holdLargePacks: true });
  async function receive(name: PackName): Promise<Buffer | undefined> {
    const [inline, size] = [taken[name], held?.[name]];
    if (!size) return inline ? Buffer.from(inline, "base64") : undefined;
    const pack = Buffer.allocUnsafe(size);
    for (let offset = 0; offset < size; offset += PACK_PIECE_BYTES) {
      const { piece } = await sandbox.call("snapshot.readPack", { name, offset });
      const expected = Math.min(PACK_PIECE_BYTES, size - offset);
      if (pack.write(piece, offset, "base64") !== expected) throw new Error("The sandbox gave only part of a pack.");
    }
    return pack;
  }
  return { ...taken, pack: await receive("pack"), statePack: await receive("statePack") };
}

/** Gives the sandbox a pack for its next `snapshot.restore`. */
export async function sendPack(sandbox: Sandbox, pack: Uint8Array): Promise<void> {
  const bytes = Buffer.from(pack.buffer, pack.byteOffset, pack.length);
  for (let offset = 0; offset < bytes.length; offset += PACK_PIECE_BYTES) {
    const piece = bytes.toString("base64", offset, offset + PACK_PIECE_BYTES);
    await sandbox.call("snapshot.writePack", { piece, first: offset === 0 });
  }
}
