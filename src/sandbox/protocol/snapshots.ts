import { z } from "zod";

const tree = z.string().regex(/^[0-9a-f]{40}$/);

export interface SnapshotParams {
  /** Records the workspace, ignored files aside, in a git directory of its own. */
  "snapshot.take": Record<string, never>;
  /** Packs the objects of `tree` that `since`, a commit or an earlier snapshot, lacks. */
  "snapshot.pack": { tree: string; since: string };
  /** Adds the packs' objects, in order, then makes the workspace equal `tree`. Ignored files stay. */
  "snapshot.restore": { tree: string; packs: string[] };
}

export const snapshotResults = {
  "snapshot.take": z.object({ tree }),
  "snapshot.pack": z.object({ base64: z.string() }),
  "snapshot.restore": z.object({}),
};
