// Git for snapshots. Paths and text are in Latin-1 throughout, which carries any file name byte for byte.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { appendFile, copyFile, mkdir, readdir, readFile, stat, symlink, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { LFS_SETTINGS } from "./home.ts";
import { Stamps } from "./snapshot-files.ts";

export const GITLINK = "160000";
export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
export const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

interface GitOptions {
  readonly input?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  readonly maxBytes?: number;
}

export type Git = (args: readonly string[], options?: GitOptions) => Promise<string>;

export class OutputTooLarge extends Error {}

/** A git directory of our own, laid over the workspace. */
export interface Shadow {
  readonly git: Git;
  readonly root: string;
  readonly folder: string;
  /** Where the workspace lies in its repository: empty, or ending in a slash. */
  readonly prefix: string;
  /** The index of the workspace's own repository, if it is in one. */
  readonly ownIndex: string | undefined;
  /** Takes over the repository's settings, and says whether they may have changed. */
  followSettings(): Promise<boolean>;
}

/** The settings of a checkout that decide what its files mean. None of them starts a program. */
const INHERITED_SETTINGS =
  "^core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)$";
const SETTINGS = ["core.fsync=none", "core.safecrlf=false", "core.looseCompression=1", "core.splitIndex=false"];

export async function createShadow(root: string, folder: string): Promise<Shadow> {
  const base = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_")));
  const own = gitIn(root, base, () => ["safe.directory=*"]);
  const readSettings = async (): Promise<string[]> =>
    (await linesOf(own, "config", "--get-regexp", INHERITED_SETTINGS)).map((line) => line.replace(" ", "="));
  let [source, inherited] = await Promise.all([findRepository(own, root), readSettings()]);
  const env = { ...base, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: folder };
  const git = gitIn(root, { ...env, GIT_WORK_TREE: source?.top ?? root }, () => [
    ...SETTINGS,
    ...(source ? inherited : []),
  ]);

  await mkdir(folder, { recursive: true });
  await git(["init", "--quiet", "--template="]);
  const lfs = join(homedir(), LFS_SETTINGS);
  if (existsSync(lfs)) await appendFile(join(folder, "config"), await readFile(lfs));
  if (source) {
    await writeFile(join(folder, "objects/info/alternates"), (await objectFolders(source.objects)).join("\n"));
    await symlink(source.info, join(folder, "info"));
  }
  const rules = source ? [source.config, join(source.info, "attributes"), join(homedir(), ".gitconfig")].map(raw) : [];
  let stamps = new Stamps("/", rules);

  async function followSettings(): Promise<boolean> {
    if (stamps.changed(rules).length === 0) return false;
    stamps = new Stamps("/", rules);
    inherited = await readSettings();
    return true;
  }
  return { git, root, folder, prefix: source?.prefix ?? "", ownIndex: source?.index, followSettings };
}

type Repository = Readonly<Record<"top" | "prefix" | "objects" | "index" | "info" | "config", string>>;

async function findRepository(git: Git, root: string): Promise<Repository | undefined> {
  const asked = ["objects", "index", "info", "config"].flatMap((path) => ["--git-path", path]);
  const [top, prefix, ...paths] = await linesOf(git, "rev-parse", "--show-toplevel", "--show-prefix", ...asked);
  const [objects, index, info, config] = paths.map((path) => resolve(root, path));
  if (!top || prefix === undefined || !objects || !index || !info || !config) return undefined;
  // A folder that the repository around it ignores is a project of its own.
  if (prefix && (await linesOf(git, "check-ignore", ".")).length > 0) return undefined;
  return { top, prefix, objects, index, info, config };
}

/** For commands that exit with a failure to say "none". */
async function linesOf(git: Git, ...args: string[]): Promise<string[]> {
  return readable(await git(args).catch(() => ""))
    .split("\n")
    .slice(0, -1);
}

/** A repository's object folder, after those that it borrows from. These are still there if the agent deletes `.git`. */
async function objectFolders(objects: string): Promise<string[]> {
  const alternates = join(objects, "info/alternates");
  const lines = existsSync(alternates) ? (await readFile(alternates, "utf8")).split("\n").filter(Boolean) : [];
  return [...lines.map((line) => resolve(objects, line)), objects];
}

/** Copies an index into the shadow, where git may rewrite it. */
export async function copyIndex(index: string, copy: string): Promise<void> {
  const { atime, mtime } = await stat(index);
  await copyFile(index, copy);
  // Git rereads the files that are as new as the index. A later time would hide their edits.
  await utimes(copy, atime, mtime);
  for (const name of await readdir(dirname(index))) {
    if (name.startsWith("sharedindex.")) await copyFile(join(dirname(index), name), join(dirname(copy), name));
  }
}

export interface Entry {
  readonly path: string;
  readonly mode: string;
  readonly id: string;
}

export interface IndexEntry extends Entry {
  /** Other than 0 for one side of a conflict. */
  readonly stage: number;
  readonly assumeUnchanged: boolean;
  readonly skipWorktree: boolean;
}

export async function listIndex(git: Git, env: NodeJS.ProcessEnv): Promise<IndexEntry[]> {
  const listing = await git(["ls-files", "-z", "--stage", "-v"], { env });
  return Array.from(listing.matchAll(/(.) (\d+) (\w+) (\d)\t([^\0]+)\0/g), (match) => {
    const [, tag = "", mode = "", id = "", stage, path = ""] = match;
    const flags = { assumeUnchanged: tag !== tag.toUpperCase(), skipWorktree: tag.toUpperCase() === "S" };
    return { path, mode, id, stage: Number(stage), ...flags };
  });
}

/** Stands for no entry. Entering it removes its path from an index. */
export function absent(path: string): Entry {
  return { path, mode: "000000", id: "0".repeat(40) };
}

export function isAbsent({ mode }: Entry): boolean {
  return mode === "000000";
}

/** Sets entries of an index, by default the shadow's. They have no file times, so git will read their files. */
export async function enter(
  { git, prefix }: Pick<Shadow, "git" | "prefix">,
  entries: readonly (Entry & { stage?: number })[],
  env?: NodeJS.ProcessEnv,
): Promise<void> {
  if (entries.length === 0) return;
  const lines = entries.map(({ mode, id, stage = 0, path }) => `${mode} ${id} ${stage}\t${raw(prefix)}${path}`);
  await git(["update-index", "--replace", "-z", "--index-info"], { input: terminated(lines), env });
}

export interface Difference {
  readonly path: string;
  readonly before: Entry;
  readonly after: Entry;
}

/** Reads the output of a comparison that was given `--raw -z`. */
export function differences(output: string): Difference[] {
  return Array.from(output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g), (match) => {
    const [, oldMode = "", mode = "", oldId = "", id = "", path = ""] = match;
    return { path, before: { path, mode: oldMode, id: oldId }, after: { path, mode, id } };
  });
}

export function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export function terminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}

/** The opposite of `readable`. */
export function raw(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Turns git's output into text for people and for Node's file functions. */
export function readable(output: string): string {
  return Buffer.from(output, "latin1").toString();
}

function gitIn(cwd: string, env: NodeJS.ProcessEnv, settings: () => readonly string[]): Git {
  return (args, { input = "", env: extra, maxBytes = Number.POSITIVE_INFINITY } = {}) =>
    new Promise((done, fail) => {
      const flags = settings().flatMap((setting) => ["-c", setting]);
      const child = spawn("git", [...flags, ...args], { cwd, env: { ...env, ...extra } });
      const chunks: Buffer[] = [];
      let size = 0;
      let errors = "";
      child.stdout.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size > maxBytes) child.kill();
        else chunks.push(chunk);
      });
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        errors = (errors + text).slice(-2000);
      });
      child.on("error", (cause) => fail(new Error("Could not start git. Use an image that has it.", { cause })));
      child.on("close", (code) => {
        if (size > maxBytes) fail(new OutputTooLarge());
        else if (code === 0) done(Buffer.concat(chunks).toString("latin1"));
        else
          fail(
            new Error(
              `git ${args.find((arg) => /^[a-z][a-z-]+$/.test(arg))} failed on the workspace's snapshot: ${errors.trim()}`,
            ),
          );
      });
      // When git stops reading early, its exit code says why.
      child.stdin.on("error", () => {}).end(input, "latin1");
    });
}
