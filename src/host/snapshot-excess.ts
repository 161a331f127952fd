import { posix } from "node:path";
import type { SnapshotLimits } from "../sandbox/protocol/snapshots.ts";
import { foldersOf } from "./snapshot-files.ts";

/** A file of this size is judged by itself, and not with its neighbours. */
export const LARGE_BYTES = 2 ** 20;
/** So few files beside a heavy one may be real work. */
const FEW_FILES = 50;

export interface Weighed {
  readonly path: string;
  readonly bytes: number;
  readonly isNew: boolean;
}

/** A folder, with a slash at its end; a file; or, ending in `/*`, the small files of a folder that the project has. */
export interface Group {
  readonly name: string;
  readonly files: readonly Weighed[];
}

export function exceeds(files: readonly Weighed[], limits: SnapshotLimits): boolean {
  return bytesOf(files) > limits.bytes || countNew(files) > limits.files;
}

function countNew(files: readonly Weighed[]): number {
  return files.filter((file) => file.isNew).length;
}

export function bytesOf(files: readonly Weighed[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * The heaviest groups, without which the rest is within the limits. `folders` are those that the project has.
 * A file that weighs nothing is in none.
 */
export function excessOf(files: readonly Weighed[], folders: ReadonlySet<string>, limits: SnapshotLimits): Group[] {
  const weigh = (some: readonly Weighed[]): number => bytesOf(some) / limits.bytes + countNew(some) / limits.files;
  const ranked = (groups: Group[]): Group[] =>
    groups
      .map((group) => ({ group, weight: weigh(group.files) }))
      .sort((a, b) => b.weight - a.weight)
      .map(({ group }) => group);

  /** A new package keeps its sources, and loses only the heavy folder or file in it. */
  function narrow(group: Group, depth = group.name.length): Group {
    if (!group.name.endsWith("/")) return group;
    const [part] = ranked(grouped(group.files, ({ path }) => path.slice(0, path.indexOf("/", depth) + 1 || undefined)));
    if (!part || weigh(part.files) < 0.9 * weigh(group.files)) return group;
    if (countNew(group.files) - countNew(part.files) > FEW_FILES) return group;
    if (part.files.length < group.files.length) return narrow(part);
    return part.name.endsWith("/") ? narrow(group, part.name.length) : group;
  }

  const nameOf = ({ path, bytes }: Weighed): string => {
    const folder = foldersOf(path).find((each) => !folders.has(each));
    return folder ? `${folder}/` : bytes >= LARGE_BYTES ? path : `${posix.dirname(path)}/*`;
  };
  const left = { bytes: bytesOf(files), files: countNew(files) };
  const excess: Group[] = [];
  for (const whole of ranked(grouped(files, nameOf))) {
    if (left.bytes <= limits.bytes && left.files <= limits.files) break;
    const part = narrow(whole);
    // What stays of this group must not crowd out the lighter ones.
    const group = weigh(whole.files) - weigh(part.files) > 0.25 ? whole : part;
    excess.push({ name: group.name, files: group.files.filter((file) => weigh([file]) > 0) });
    left.bytes -= bytesOf(group.files);
    left.files -= countNew(group.files);
  }
  return excess;
}

function grouped(files: readonly Weighed[], nameOf: (file: Weighed) => string): Group[] {
  const groups = new Map<string, Weighed[]>();
  for (const file of files) {
    const name = nameOf(file);
    if (!groups.get(name)?.push(file)) groups.set(name, [file]);
  }
  return Array.from(groups, ([name, members]) => ({ name, files: members }));
}
