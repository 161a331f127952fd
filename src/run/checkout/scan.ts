import { readdirSync, realpathSync, type Stats } from "node:fs";
import { posix, relative, resolve } from "node:path";
import { attempt, fileAt, foldersOf, raw, readable, statAt, textAt } from "./files.ts";
import { isGenerated } from "./generated.ts";
import { fieldsOf, readGit } from "./git.ts";

/** What lies in a person's checkout. Paths are relative to it. */
export interface Scan {
  readonly root: string;
  readonly startedMs: number;
  /** Its files, links and folders, but nothing of git's own, and of a generated folder only what git tracks. */
  readonly found: Map<string, Stats>;
  /** The folders of dependencies, builds and caches. */
  readonly generated: Set<string>;
  /** The folders that could not be listed. */
  readonly closed: string[];
  /** The blob that the index has for each tracked file. */
  readonly tracked: Map<string, string>;
  /** The folders whose index was read. The checkout itself is the empty path. */
  readonly repositories: Set<string>;
  /** Every `.git`, and the folders of the checkout that they lead to. */
  readonly gitPaths: Set<string>;
  /** The folders of submodules that are not checked out. */
  readonly emptySubmodules: string[];
}

/** How an earlier scan saw the checkout. A later one keeps to that, whatever has become of the ignore rules. */
export interface EarlierScan {
  readonly generated: ReadonlySet<string>;
  has(path: string): boolean;
}

/** `skipped` are folders that are no part of the checkout, or that cannot have changed. */
export async function scanCheckout(root: string, skipped: ReadonlySet<string>, earlier?: EarlierScan): Promise<Scan> {
  const scan: Scan = {
    root,
    startedMs: Date.now(),
    found: new Map(),
    generated: new Set(),
    closed: [],
    tracked: new Map(),
    repositories: new Set(),
    gitPaths: new Set(),
    emptySubmodules: [],
  };
  const submodules = new Set<string>();
  const trackedFolders = new Set<string>();
  let undecided: string[] = [];

  async function readIndex(folder: string): Promise<void> {
    const listing = await readGit(root, folder, ["ls-files", "-z", "--stage"]);
    if (!listing) return;
    // A folder that the repository around it ignores is a project of its own.
    if (listing.length === 0 && !statAt(root, posix.join(folder, ".git"))) return;
    scan.repositories.add(folder);
    for (const line of fieldsOf(listing)) {
      const [mode, id = ""] = line.split(" ", 2);
      const path = posix.join(folder, line.slice(line.indexOf("\t") + 1));
      if (mode === "160000") submodules.add(path);
      else scan.tracked.set(path, id);
      for (const each of foldersOf(path)) trackedFolders.add(each);
    }
  }

  /** A repository that lies right in a generated folder is a person's clone more often than a tool's. */
  function matters(path: string, folder: string): boolean {
    if (earlier?.has(path) || submodules.has(path)) return true;
    if (earlier) return false;
    if (scan.tracked.has(path) || trackedFolders.has(path)) return true;
    return scan.generated.has(folder) && statAt(root, `${path}/.git`) !== undefined;
  }

  async function visit(folder: string, place: "plain" | "generated" | "unknown"): Promise<void> {
    const names = attempt(() => readdirSync(fileAt(root, folder), "latin1"));
    if (!names) return void scan.closed.push(folder);
    const isRepository = names.includes(".git");
    if (isRepository) for (const path of gitPathsOf(root, posix.join(folder, ".git"))) scan.gitPaths.add(path);
    else if (submodules.has(folder) && names.length === 0) scan.emptySubmodules.push(folder);
    if (isRepository || folder === "") await readIndex(folder);

    let generated = place === "generated" && !isRepository;
    if (earlier?.generated.has(folder)) generated = true;
    else if (place === "unknown" && !isRepository && !earlier?.has(folder)) {
      const verdict = isGenerated(folder, names);
      if (verdict === "if ignored") return void undecided.push(folder);
      generated = verdict;
    }
    if (generated && place !== "generated") scan.generated.add(folder);

    for (const name of names) {
      const path = folder ? `${folder}/${name}` : name;
      if (scan.gitPaths.has(path) || skipped.has(path) || (generated && !matters(path, folder))) continue;
      const stats = statAt(root, path);
      if (!stats || !(stats.isFile() || stats.isSymbolicLink() || stats.isDirectory())) continue;
      scan.found.set(path, stats);
      if (stats.isDirectory()) await visit(path, generated ? "generated" : "unknown");
    }
  }

  await visit("", "plain");
  while (undecided.length > 0) {
    const folders = undecided;
    undecided = [];
    // Asking about a file inside covers `dist/*` as well as `dist/`.
    const ignored = await ignoredAmong(scan, folders.map(anyFileIn));
    for (const folder of folders) {
      if (ignored.has(anyFileIn(folder))) scan.generated.add(folder);
      await visit(folder, scan.generated.has(folder) ? "generated" : "plain");
    }
  }
  return scan;
}

const anyFileIn = (folder: string): string => `${folder}/any-file`;

/** The innermost repository that a path lies in. */
export function repositoryOf({ repositories }: Scan, path: string): string | undefined {
  return ["", ...foldersOf(path)].findLast((folder) => repositories.has(folder));
}

/** The paths that an ignore rule matches. Outside a repository there is no such rule. */
export async function ignoredAmong(scan: Scan, paths: readonly string[]): Promise<Set<string>> {
  const byRepository = new Map(Array.from(scan.repositories, (folder): [string, string[]] => [folder, []]));
  for (const path of paths) {
    const folder = repositoryOf(scan, path);
    if (folder !== undefined) byRepository.get(folder)?.push(`./${folder ? path.slice(folder.length + 1) : path}\0`);
  }
  const ignored = new Set<string>();
  for (const [folder, names] of byRepository) {
    if (names.length === 0) continue;
    const options = { input: Buffer.from(names.join(""), "latin1"), answers: [1] };
    const output = await readGit(scan.root, folder, ["check-ignore", "--no-index", "-z", "--stdin"], options);
    for (const name of fieldsOf(output)) ignored.add(posix.join(folder, name));
  }
  return ignored;
}

/** The files below a git directory, but for those whose path within it `passedOver` matches. */
export function gitFiles(root: string, gitDir: string, passedOver: RegExp): [string, Stats][] {
  const below = (path: string): [string, Stats][] => {
    const stats = passedOver.test(path.slice(gitDir.length)) ? undefined : statAt(root, path);
    if (!stats?.isDirectory()) return stats?.isFile() || stats?.isSymbolicLink() ? [[path, stats]] : [];
    const names = attempt(() => readdirSync(fileAt(root, path), "latin1")) ?? [];
    return [[path, stats], ...names.flatMap((name) => below(`${path}/${name}`))];
  };
  return below(gitDir);
}

/** A `.git` may be a file or a link that leads to the real folder, which may share another's settings and hooks. */
function gitPathsOf(root: string, dotGit: string): string[] {
  const at = (folder: string, target: string): string[] => {
    const path = realPathIn(root, resolve(root, readable(folder), readable(target.trim())));
    return path ? [path] : [];
  };
  const named = statAt(root, dotGit)?.isFile() ? /^gitdir: (.+)/.exec(textAt(root, dotGit))?.[1] : undefined;
  const folders = at(posix.dirname(dotGit), named ?? ".git");
  const shared = folders.flatMap((folder) =>
    statAt(root, `${folder}/commondir`)?.isFile() ? at(folder, textAt(root, `${folder}/commondir`)) : [],
  );
  return [dotGit, ...folders, ...shared];
}

/** Where a file really lies, if that is inside the checkout. */
export function realPathIn(root: string, file: string): string | undefined {
  const path = attempt(() => relative(root, realpathSync(file)));
  return !path || path === ".." || path.startsWith("../") ? undefined : raw(path);
}
