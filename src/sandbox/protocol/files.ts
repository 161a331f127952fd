import { z } from "zod";

export interface Target {
  path: string;
  /** What `file.resolve` gave for it. The call is refused if the path now leads elsewhere. */
  judged?: string;
}

/** A relative `path` starts at the workspace. Every method follows `..` and symbolic links as `file.resolve` does. */
export interface FileParams {
  /** Where a path really leads. The file need not exist. */
  "file.resolve": { path: string };
  /** Some lines of a text file, or some names in a folder. `offset` counts from 1. */
  "file.page": Target & { offset: number; maxLines: number; maxLineLength: number; maxBytes: number };
  /** A whole regular file. */
  "file.load": Target & { maxBytes: number };
  /** Writes a file and its folders. Given `replaces`, a version from `file.load`, it refuses a file changed since. */
  "file.store": Target & { text: string; replaces?: string };
  /** Keeps text in a new file in the scratch folder. */
  "file.save": { text: string };
  /** The files under a folder that match a glob. Here and below, files in `skip` are as good as absent. */
  "file.glob": Target & { glob: string; limit: number; skip?: string[] };
  /** The lines that match a regular expression, in one file or under a folder. */
  "file.grep": Target & {
    pattern: string;
    glob?: string;
    limit: number;
    skip?: string[];
    perFile: number;
    maxLineLength: number;
  };
}

/** Relative to the workspace when inside it, otherwise absolute: the form that permission rules match. */
const path = z.string();

export const fileResults = {
  "file.resolve": z.object({ path, area: z.enum(["workspace", "scratch", "outside"]), folder: z.boolean() }),
  "file.page": z.object({ folder: z.boolean(), lines: z.array(z.string()), more: z.boolean() }),
  "file.load": z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("file"), path, version: z.string(), base64: z.string() }),
    z.object({ kind: z.literal("missing"), path, version: z.string(), advice: z.string() }),
    z.object({ kind: z.literal("too-large"), path }),
  ]),
  "file.store": z.object({}),
  "file.save": z.object({ path }),
  "file.glob": z.object({ found: z.array(z.object({ path })), more: z.boolean() }),
  "file.grep": z.object({ found: z.array(z.object({ path, line: z.int(), text: z.string() })), more: z.boolean() }),
};
