import { z } from "zod";
import { MAX_OMISSIONS, PATCH_LIMITS } from "./constants.ts";
import { MAX_MESSAGE_BYTES } from "./wire.ts";

const id = z.string().regex(/^[0-9a-f]{40}$/);

export interface SnapshotLimits {
  /** New ones. */
  readonly files: number;
  readonly bytes: number;
}

/** Describes a workspace that was checked out for a run, and is not a person's own. It counts in the first call only. */
export interface Checkout {
  readonly commit: string;
  /** Beyond these, a snapshot leaves the heaviest folders and files out. */
  readonly limits: SnapshotLimits;
}

export interface SnapshotParams {
  /** Records what git would commit from the workspace, in a git directory of its own. */
  "snapshot.take": {
    checkout?: Checkout;
    /** Looks at these files alone, and takes the rest from the snapshot before. */
    paths?: string[];
    /** Also packs the objects that this commit, or earlier snapshot, lacks. With a `checkout`, the state too. */
    packSince?: string;
    /** How many bytes the packs may take. */
    room?: number;
    /** Also describes what has changed since this snapshot, which the same sandbox took. */
    patchSince?: string;
    /** Also looks for changes inside submodules. */
    submodules?: boolean;
    /** Fails outside a git repository, where nothing says which files are the project's. */
    repositoryOnly?: boolean;
    /** Keeps a pack of more than one piece for `snapshot.readPack`, until the next call. */
    holdLargePacks?: boolean;
  };
  "snapshot.readPack": { name: "pack" | "statePack"; offset: number };
  /** Collects packs, which the next `snapshot.restore` takes before its own. */
  "snapshot.writePack": { piece: string; first: boolean };
  /** Adds the packs' objects, in order, then makes the workspace equal `tree`. Ignored files stay. */
  "snapshot.restore": { tree: string; packs: string[]; checkout?: Checkout; state?: string };
  /** Notes files that the model has written, so that checkpoints keep them, and names those that git would not commit. */
  "snapshot.written": {
    paths: string[];
    /** For paths that a command only named: they count if they changed within this time. */
    withinMs?: number;
    /** Also searches those that are folders. */
    folders?: boolean;
  };
}

const path = z.string().max(4096);
const file = z.object({
  path,
  status: z.enum(["added", "modified", "deleted"]),
  diff: z.string().max(PATCH_LIMITS.diff),
  cut: z.literal(true).optional(),
});
const patch = z.object({ files: z.array(file).max(PATCH_LIMITS.files), omitted: z.number().int().nonnegative() });

const leftOut = z.discriminatedUnion("why", [
  z.object({ why: z.literal("size"), path, files: z.int(), bytes: z.int() }),
  z.object({ why: z.literal("refused"), path, error: z.string().max(300) }),
  z.object({ why: z.literal("local-commit"), path }),
]);
const leftBehind = z.object({ path, why: z.enum(["ignored", "setup", "submodule", "flagged", "other-commit"]) });

export type SnapshotPatch = z.infer<typeof patch>;
export type LeftOut = z.infer<typeof leftOut>;
export type LeftBehind = z.infer<typeof leftBehind>;

export const snapshotResults = {
  /** Packs are in Base64. There is none, and no patch, where nothing has changed. */
  "snapshot.take": z.object({
    tree: id,
    pack: z.string().optional(),
    patch: patch.optional(),
    state: id.optional(),
    statePack: z.string().optional(),
    /** The sizes of the packs that were kept. */
    held: z.partialRecord(z.enum(["pack", "statePack"]), z.int().min(1).max(MAX_MESSAGE_BYTES)).optional(),
    /** Set once a state has had to do without some objects, or could not be saved. */
    partialState: z.literal(true).optional(),
    leftOut: z.array(leftOut).max(MAX_OMISSIONS).optional(),
    leftBehind: z.array(leftBehind).max(MAX_OMISSIONS).optional(),
  }),
  "snapshot.readPack": z.object({ piece: z.string() }),
  "snapshot.writePack": z.object({}),
  "snapshot.restore": z.object({}),
  "snapshot.written": z.object({ leftBehind: z.array(leftBehind).max(MAX_OMISSIONS) }),
};
