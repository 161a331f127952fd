import { z } from "zod";

/** Carries what `setup` did to one sandbox's files over to another. The archive moves in Base64, a piece at a time. */
export interface SetupParams {
  /** Notes the state of the files and processes. It comes before anything else has run. */
  "setup.watch": Record<string, never>;
  /** Finds what has been read and written since, and begins an archive of the latter. */
  "setup.pack": { maxBytes: number; commands: string };
  /** The archive's next piece, which is empty at the end. */
  "setup.read": Record<string, never>;
  /** Unpacks the next piece of an archive. An empty one ends it. */
  "setup.write": { piece: string };
  /** Lays another commit, with its submodules, over what `setup` left. */
  "setup.checkOut": { commit: string };
}

const paths = z.array(z.string().max(4096)).max(1_000_000);

/** Paths from the workspace's root, which is `.`, with each byte as one character. */
export const inputsSchema = z.object({
  /** The checkout's files that were read or changed. */
  files: paths,
  /** Its folders that were listed. */
  folders: paths,
  /** What was added to its folders. */
  made: paths,
  /** The words of the commands, and of those files, that a file's name could be made of. */
  words: paths,
  /** Set when the repository itself was used, or when the file system does not say what was read. */
  commit: z.boolean(),
});
export type Inputs = z.infer<typeof inputsSchema>;

export const setupResults = {
  "setup.watch": z.object({}),
  "setup.pack": inputsSchema,
  "setup.read": z.object({ piece: z.string() }),
  "setup.write": z.object({}),
  "setup.checkOut": z.object({}),
};
