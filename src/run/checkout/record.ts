// Records what a run does to a person's checkout: the files before it, and then what has become of them.
import { randomBytes } from "node:crypto";
import { type Stats, utimesSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { lockFolder } from "../../session/folder-lock.ts";
import {
  type Backup,
  type Backups,
  type Baseline,
  type Change,
  type Keeping,
  unkeptMark,
  type Version,
} from "./backups.ts";
import { attempt, foldersOf } from "./files.ts";
import { type Guard, isWithin, ownFolders } from "./guard.ts";
import { gitFiles, repositoryOf, type Scan, scanCheckout } from "./scan.ts";
import { KEEP_LIMITS } from "./too-large.ts";

/** A run that is killed has told by this beat when it was last at work. */
const HEARTBEAT_MS = 200;
/** What only grows, or comes from a remote, and so is not put back. The stash is a reflog. */
const NOT_STATE = /\/(?:objects|lfs|refs\/remotes|logs\/HEAD|logs\/refs\/heads|FETCH_HEAD|[^/]*\.lock)$/;
const NOTHING = /^(?!)/;

/** A time in which the agent did nothing, so that a change made then is somebody else's. */
export interface Pause {
  readonly fromMs: number;
  readonly toMs: number;
}

export interface Recording {
  /** A private folder that lasts as long as the recording. */
  readonly scratch: string;
  /** Copies the checkout. Nothing may change it until this resolves. */
  begin(guard: Guard, withGit: boolean): Promise<void>;
  end(pauses: readonly Pause[]): Promise<void>;
}

export async function startRecording(backups: Backups, ids: Pick<Backup, "session" | "run">): Promise<Recording> {
  const name = `${Date.now()}-${randomBytes(3).toString("hex")}`;
  const scratch = backups.liveFolder(name);
  const lock = await backups.exclusively(async () => {
    await settleCutOff(backups);
    return lockFolder(scratch);
  });
  const heartbeat = setInterval(() => attempt(() => utimesSync(scratch, new Date(), new Date())), HEARTBEAT_MS).unref();
  let begun: Promise<Baseline> | undefined;

  return {
    scratch,
    async begin(guard, withGit) {
      begun = backups.exclusively(async () => {
        const baseline = await takeBaseline(backups, guard, withGit);
        await backups.save({ name, ...ids, baseline });
        return baseline;
      });
      await begun.catch((cause) => {
        throw new Error(`The checkout could not be copied for undo, so it was not touched: ${cause.message}`, {
          cause,
        });
      });
    },
    async end(pauses) {
      try {
        const baseline = await begun?.catch(() => undefined);
        await backups.exclusively(async () => {
          if (baseline) await backups.save({ name, ...ids, changes: await changesSince(backups, baseline, pauses) });
          await rm(scratch, { recursive: true, force: true });
          await backups.prune();
        });
      } finally {
        clearInterval(heartbeat);
        await lock?.release();
      }
    },
  };
}

/** Completes the records of the runs that were killed, and says whether another is still under way. */
export async function settleCutOff(backups: Backups): Promise<boolean> {
  let busy = false;
  const all = await backups.list();
  for (const name of await backups.liveNames()) {
    const folder = backups.liveFolder(name);
    const fromMs = (await stat(folder)).mtimeMs + 2 * HEARTBEAT_MS;
    const lock = await lockFolder(folder);
    busy ||= !lock;
    if (!lock) continue;
    await lock.release();
    const { baseline, ...backup } = all.find((each) => each.name === name) ?? { name, session: "", run: "" };
    if (baseline) {
      const changes = await changesSince(backups, baseline, [{ fromMs, toMs: Number.POSITIVE_INFINITY }]);
      await backups.save({ ...backup, changes });
    }
    await rm(folder, { recursive: true, force: true });
  }
  return busy;
}

async function takeBaseline(backups: Backups, guard: Guard, withGit: boolean): Promise<Baseline> {
  const { scan, unkept, protectedPaths } = guard;
  const fixed = new Set(protectedPaths);
  const found = [...scan.found].filter(([path]) => !isWithin(path, fixed));
  const state = withGit ? [...scan.gitPaths].flatMap((gitDir) => gitFiles(scan.root, gitDir, NOT_STATE)) : [];
  const versions = await backups.keep([...found, ...state], scan.startedMs, (path, { size }): Keeping => {
    if (isWithin(path, unkept) || size > KEEP_LIMITS.fileBytes) return "unkept";
    // Git's objects count as a copy only while the run cannot reach them.
    const id = withGit ? undefined : scan.tracked.get(path);
    return id ? { id, repository: repositoryOf(scan, path) ?? "" } : "copy";
  });
  const gitPaths = [...scan.gitPaths];
  return {
    versions: [...versions],
    generated: [...scan.generated],
    unkept: [...unkept],
    protectedPaths,
    gitPaths,
    withGit,
  };
}

async function changesSince(backups: Backups, baseline: Baseline, pauses: readonly Pause[]): Promise<Change[]> {
  const { root, data } = backups;
  const before = new Map(baseline.versions);
  const unkept = new Set(baseline.unkept);
  const skipped = new Set([...ownFolders(root, data), ...baseline.protectedPaths]);
  const earlier = { generated: new Set(baseline.generated), has: (path: string) => before.has(path) };
  const scan = await scanCheckout(root, skipped, earlier);
  const found = new Map([...scan.found, ...gitState(scan, baseline)]);
  const after = await backups.keep(found, scan.startedMs, (path, { size }): Keeping => {
    const old = before.get(path);
    if (size > KEEP_LIMITS.fileBytes || (old ? old.unkept : isWithin(path, unkept))) return "unkept";
    // A copy serves to merge what a person changes later.
    return old?.id ? { id: old.id, repository: old.repository ?? "" } : "hash";
  });

  const gitDirs = [...baseline.gitPaths, ...scan.gitPaths];
  const changes = [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((path): Change | [] => {
    const [old, now] = [before.get(path), after.get(path)];
    if (isSame(old, now) || scan.generated.has(path) || earlier.generated.has(path)) return [];
    const changedMs = now?.id || now?.unkept ? (found.get(path)?.ctimeMs ?? 0) : 0;
    const byOthers = pauses.some(({ fromMs, toMs }) => changedMs > fromMs && changedMs < toMs);
    if (byOthers && !old) return [];
    const gitDir = [...foldersOf(path), path].find((each) => gitDirs.includes(each));
    return { path, before: old, after: byOthers ? "unknown" : now, gitDir };
  });
  // A file of which there is no copy may only have been moved, and must then stay where it is.
  const lost = new Set(changes.flatMap(({ before }) => before?.unkept ?? []));
  return changes.filter(({ path, before }) => {
    const stats = found.get(path);
    return before || !stats?.isFile() || !lost.has(unkeptMark(stats));
  });
}

/** A repository that the run made goes whole. */
function gitState({ root, gitPaths }: Scan, { gitPaths: known, withGit }: Baseline): [string, Stats][] {
  const old = new Set(known);
  const made = [...gitPaths].filter((gitDir) => !isWithin(gitDir, old));
  return [
    ...(withGit ? known : []).flatMap((gitDir) => gitFiles(root, gitDir, NOT_STATE)),
    ...made.flatMap((gitDir) => gitFiles(root, gitDir, NOTHING)),
  ];
}

export function isSame(one: Version | undefined, other: Version | undefined): boolean {
  return one?.mode === other?.mode && one?.id === other?.id && one?.unkept === other?.unkept;
}
