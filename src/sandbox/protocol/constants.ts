/** A patch is journalled after every step, so it is kept small. The diffs are measured in characters. */
export const PATCH_LIMITS = { files: 100, diff: 8_000, allDiffs: 48_000 };

/** The largest file that can be edited, and whose version covers every byte. */
export const MAX_FILE_BYTES = 8 * 2 ** 20;

/** The version of a file that does not exist. */
export const ABSENT = "missing";

/** How much of an archive of `setup`'s files one message carries. */
export const SETUP_PIECE_BYTES = 2 ** 20;

/** What a file's name is split into, to tell whether a script or a manifest mentions it. */
export const WORD = /[A-Za-z0-9_]{1,100}/g;

/** A multiple of three, so that pieces of Base64 join. */
export const PACK_PIECE_BYTES = 3 * 2 ** 16;

/** How many paths a snapshot names as left out, and as left behind. */
export const MAX_OMISSIONS = 50;

/** Where an image that the worker built has its variables, as JSON. Engines differ in how they read a quoted one. */
export const IMAGE_VARIABLES = "/.countersign-variables";
