import { PATCH_LIMITS } from "../sandbox/protocol/constants.ts";
import type { SnapshotPatch } from "../sandbox/protocol/snapshots.ts";
import { type Git, OutputTooLarge, readable } from "./snapshot-git.ts";

const MAX_BYTES = 8 * 2 ** 20;
/** Git calls a larger file binary, and spends no time on comparing it. */
const env = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "core.bigFileThreshold", GIT_CONFIG_VALUE_0: "1m" };

/** What differs between two trees, within the limits. */
export async function describePatch(git: Git, from: string, to: string): Promise<SnapshotPatch> {
  // Run from a subfolder, git would look for that folder in the trees.
  const compare = ["-C", "/", "diff-tree", "-r", "-z", "--no-renames", "--raw", from, to];
  const output = await git([...compare, "--patch"], { env, maxBytes: MAX_BYTES }).catch((error) => {
    if (error instanceof OutputTooLarge) return git(compare);
    throw error;
  });
  const end = output.indexOf("\0\0");
  const listed = [...(end < 0 ? output : output.slice(0, end + 1)).matchAll(/:[^\0]+(\w)\0([^\0]+)\0/g)];
  const sections = end < 0 ? [] : output.slice(end + 2).split(/(?<=\n)(?=diff --git )/);

  let room = PATCH_LIMITS.allDiffs;
  const files = listed.slice(0, PATCH_LIMITS.files).map(([, letter, path = ""]): SnapshotPatch["files"][number] => {
    // A file that became a link has two sections.
    const parts = sections.splice(0, letter === "T" ? 2 : 1);
    const whole = readable(parts.map(withoutHeader).join(""));
    // Only whole lines are kept, since part of a secret would escape redaction.
    const start = whole.slice(0, Math.min(room, PATCH_LIMITS.diff));
    const diff = start.slice(0, start.lastIndexOf("\n") + 1);
    room -= diff.length;
    const status = letter === "A" ? "added" : letter === "D" ? "deleted" : "modified";
    return { path: readable(path), status, diff, ...((diff !== whole || parts.length === 0) && { cut: true }) };
  });
  return { files, omitted: listed.length - files.length };
}

/** Keeps the hunks. Where there are none, it keeps what git says of the mode, or of a binary file. */
function withoutHeader(section: string): string {
  const hunks = section.indexOf("\n@@ ");
  return hunks < 0 ? section.replace(/^(?:diff --git|index) [^\n]*\n/gm, "") : section.slice(hunks + 1);
}
