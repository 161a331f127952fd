/** A patch is journalled after every step, so it is kept small. The diffs are measured in characters. */
export const PATCH_LIMITS = { files: 100, diff: 8_000, allDiffs: 48_000 };
