import { z } from "zod";

export interface Target {
  path: string;
  /** What `file.resolve` gave for it. The call is refused if the path now leads elsewhere. */
  judged?: string;
}

export interface Stored extends Target {
  /** The version that the file must still have. */
  replaces: string;
  /** Without it, the file is deleted. */
  base64?: string;
  mode?: number;
}

/** A relative `path` starts at the workspace. Every method follows `..` and symbolic links as `file.resolve` does. */
export interface FileParams {
  /** Where a path really leads. The file need not exist. */
  "file.resolve": { path: string };
  /** Some lines of a text file, or some names in a folder. `offset` counts from 1. */
  "file.page": Target & { offset: number; maxLines: number; maxLineLength: number; maxBytes: number };
  /** A whole regular file. */
  "file.load": Target & { maxBytes: number };
  /** Writes and deletes files, making their folders: all of them, or none. */
  "file.store": { files: Stored[] };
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
/** As a byte order mark other than that of UTF-8 names it, or the attribute `working-tree-encoding`. */
const encoding = z.string().max(100).optional();

export const fileResults = {
  "file.resolve": z.object({ path, area: z.enum(["workspace", "scratch", "outside"]), folder: z.boolean() }),
  /** A folder has no version. */
  "file.page": z.object({ path, version: z.string().optional(), lines: z.array(z.string()), more: z.boolean() }),
  "file.load": z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("file"),
      path,
      version: z.string(),
      base64: z.string(),
      mode: z.int(),
      link: z.boolean(),
      encoding,
    }),
    z.object({ kind: z.literal("missing"), path, version: z.string(), advice: z.string(), encoding }),
    z.object({ kind: z.literal("too-large"), path, version: z.string() }),
  ]),
  "file.store": z.object({ versions: z.array(z.string()) }),
  "file.save": z.object({ path }),
  "file.glob": z.object({ found: z.array(z.object({ path })), more: z.boolean() }),
  "file.grep": z.object({ found: z.array(z.object({ path, line: z.int(), text: z.string() })), more: z.boolean() }),
};
