import { z } from "zod";
import { PATCH_LIMITS } from "./constants.ts";

const tree = z.string().regex(/^[0-9a-f]{40}$/);

export interface SnapshotParams {
  /** Records the workspace, ignored files aside, in a git directory of its own. */
  "snapshot.take": {
    /** Looks at these files alone, and takes the rest from the snapshot before. */
    paths?: string[];
    /** Also packs the objects that this commit, or earlier snapshot, lacks. */
    packSince?: string;
    /** Also describes what has changed since this snapshot, which the same sandbox took. */
    patchSince?: string;
    /** Fails outside a git repository, where nothing says which files are the project's. */
    repositoryOnly?: boolean;
  };
  /** Adds the packs' objects, in order, then makes the workspace equal `tree`. Ignored files stay. */
  "snapshot.restore": { tree: string; packs: string[] };
}

const file = z.object({
  path: z.string().max(4096),
  status: z.enum(["added", "modified", "deleted"]),
  diff: z.string().max(PATCH_LIMITS.diff),
  cut: z.literal(true).optional(),
});
const patch = z.object({ files: z.array(file).max(PATCH_LIMITS.files), omitted: z.number().int().nonnegative() });

export type SnapshotPatch = z.infer<typeof patch>;

export const snapshotResults = {
  /** The pack is in Base64. There is none, and no patch, where nothing has changed. */
  "snapshot.take": z.object({ tree, pack: z.string().optional(), patch: patch.optional() }),
  "snapshot.restore": z.object({}),
};
