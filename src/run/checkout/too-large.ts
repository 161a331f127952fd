import { accessSync, constants } from "node:fs";
import { posix } from "node:path";
import { attempt, fileAt, foldersOf } from "./files.ts";
import { isCompiled, isGenerated } from "./generated.ts";
import type { Scan } from "./scan.ts";

/** The most that is copied: of one file, and of all the files that git does not track. */
export const KEEP_LIMITS = { fileBytes: 100 * 2 ** 20, bytes: 512 * 2 ** 20, files: 20_000 };
/** Each path that is protected takes a mount, so a folder with more of them is protected whole. */
const MAX_IN_FOLDER = 20;
/** These only make git keep a folder whose real content it ignores. */
const FOLDER_KEEPER = /(?:^|\/)(?:\.gitkeep|\.keep|\.gitignore|README(?:\.md)?)$/;

/** The files and folders of which no copy is made. Those that are `rebuilt` need no protection either. */
export function tooLarge(
  { root, found, tracked, closed }: Scan,
  ignored: ReadonlySet<string>,
  limits = KEEP_LIMITS,
): { unkept: string[]; rebuilt: string[] } {
  const projectFolders = new Set([...tracked.keys()].filter((path) => !FOLDER_KEEPER.test(path)).flatMap(foldersOf));
  const groups = new Map<string, { bytes: number; files: number; large: string[] }>();
  const rebuilt: string[] = [];
  for (const [path, stats] of found) {
    if (!stats.isFile()) continue;
    const isLarge = stats.size > limits.fileBytes || !isReadable(root, path, stats.uid, stats.mode);
    if (isLarge && ignored.has(path) && isCompiled(path, stats.mode)) rebuilt.push(path);
    else if (isLarge || !tracked.has(path)) {
      const folder = foldersOf(path).find((each) => !projectFolders.has(each));
      const name = folder ?? (isLarge && path.includes("/") ? posix.dirname(path) : path);
      const group = groups.get(name) ?? { bytes: 0, files: 0, large: [] };
      groups.set(name, group);
      if (isLarge) group.large.push(path);
      else Object.assign(group, { bytes: group.bytes + stats.size, files: group.files + 1 });
    }
  }

  const whole = new Set([...groups].flatMap(([name, { large }]) => (large.length > MAX_IN_FOLDER ? name : [])));
  for (const measure of ["files", "bytes"] as const) {
    const rest = [...groups].filter(([name]) => !whole.has(name)).sort(([, a], [, b]) => b[measure] - a[measure]);
    let total = rest.reduce((sum, [, group]) => sum + group[measure], 0);
    for (const [name, group] of rest) {
      // What is spread thinly among the project's own files is copied all the same.
      if (total <= limits[measure] || group[measure] < limits[measure] / 100) break;
      whole.add(name);
      total -= group[measure];
    }
  }
  const unkept = [...closed];
  for (const [name, { large }] of groups) {
    // No ignore rule need name a build folder, least of all outside a repository.
    const isBuild = !projectFolders.has(name) && isGenerated(name, []) !== false;
    (isBuild ? rebuilt : unkept).push(...(whole.has(name) ? [name] : large));
  }
  return { unkept, rebuilt };
}

function isReadable(root: string, path: string, uid: number, mode: number): boolean {
  if (uid === process.getuid?.() && mode & 0o400) return true;
  return attempt(() => accessSync(fileAt(root, path), constants.R_OK) ?? true) ?? false;
}
