import { z } from "zod";

/** Paths are relative to the workspace. */
export interface ProjectParams {
  /** Looks from a file's folder up to the workspace: for the nearest folder with a marker, and for programs. */
  "project.find": { file: string; markers: readonly string[]; programs: readonly string[] };
  /** The files with these endings, ignored ones included, outside the folders of installed packages. */
  "project.sources": { extensions: readonly string[] };
  /** What has changed since this `watcher` last asked. Ignored files count only when listed in `also`. */
  "project.changes": { watcher: string; also: readonly string[]; limit: number };
}

export const projectResults = {
  /** `programs` has the absolute path of each that is installed, in the project or on the PATH. */
  "project.find": z.object({ root: z.string().optional(), programs: z.array(z.string().nullable()) }),
  "project.sources": z.array(z.object({ path: z.string(), link: z.boolean() })),
  "project.changes": z.object({
    changes: z.array(z.object({ path: z.string(), kind: z.enum(["created", "changed", "deleted"]) })).max(10_000),
    more: z.boolean(),
  }),
};
