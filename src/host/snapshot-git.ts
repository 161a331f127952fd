import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";

interface GitOptions {
  readonly input?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  readonly maxBytes?: number;
}

/** Text goes in and out as Latin-1, which carries any file name byte for byte. */
export type Git = (args: readonly string[], options?: GitOptions) => Promise<string>;

export class OutputTooLarge extends Error {}

/** A git directory of our own, laid over the workspace. */
export interface Shadow {
  readonly git: Git;
  readonly folder: string;
  /** Where the workspace lies in its repository: empty, or ending in a slash. */
  readonly prefix: string;
  /** The object folder of the workspace's own repository, which the agent may prune or delete. */
  readonly ownObjects: string | undefined;
}

/** The settings of a person's checkout that decide what its files mean. None of them starts a program. */
const INHERITED_SETTINGS = "^core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$";

export async function createShadow(root: string, folder: string): Promise<Shadow> {
  const base = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_")));
  const source = await findRepository(gitIn(root, base, ["safe.directory=*"]), root);
  const env = { ...base, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: folder };
  const settings = ["core.fsync=none", "core.safecrlf=false", "core.looseCompression=1", ...(source?.settings ?? [])];
  const git = gitIn(root, { ...env, GIT_WORK_TREE: source?.top ?? root }, settings);

  await mkdir(join(folder, "info"), { recursive: true });
  await git(["init", "--quiet", "--template="]);
  if (source) {
    await writeFile(join(folder, "objects/info/alternates"), (await lastingObjects(source.objects)).join("\n"));
    if (existsSync(source.exclude)) await copyFile(source.exclude, join(folder, "info/exclude"));
    if (existsSync(source.index)) await copyIndex(source.index, folder);
  }
  return { git, folder, prefix: source?.prefix ?? "", ownObjects: source?.objects };
}

interface Repository {
  readonly top: string;
  readonly prefix: string;
  readonly objects: string;
  readonly index: string;
  readonly exclude: string;
  readonly settings: readonly string[];
}

async function findRepository(git: Git, root: string): Promise<Repository | undefined> {
  // Each of these exits with a failure to say "none".
  const lines = async (...args: string[]): Promise<string[]> =>
    readable(await git(args).catch(() => ""))
      .split("\n")
      .slice(0, -1);
  const paths = ["objects", "index", "info/exclude"].flatMap((path) => ["--git-path", path]);
  const [[top, prefix, objects, index, exclude], settings] = await Promise.all([
    lines("rev-parse", "--show-toplevel", "--show-prefix", ...paths),
    lines("config", "--get-regexp", INHERITED_SETTINGS),
  ]);
  if (!top || prefix === undefined || !objects || !index || !exclude) return undefined;
  // A folder that the repository around it ignores is a project of its own.
  if (prefix && (await lines("check-ignore", ".")).length > 0) return undefined;
  return {
    top,
    prefix,
    objects: resolve(root, objects),
    index: resolve(root, index),
    exclude: resolve(root, exclude),
    settings: settings.map((line) => line.replace(" ", "=")),
  };
}

/** Git does not store what it can borrow, so borrow from the read-only mirror alone where there is one. */
async function lastingObjects(objects: string): Promise<string[]> {
  const alternates = join(objects, "info/alternates");
  const lines = existsSync(alternates) ? (await readFile(alternates, "utf8")).split("\n").filter(Boolean) : [];
  return lines.length > 0 ? lines.map((line) => resolve(objects, line)) : [objects];
}

async function copyIndex(index: string, folder: string): Promise<void> {
  const { atime, mtime } = await stat(index);
  await copyFile(index, join(folder, "index"));
  // Git rereads the files that are as new as the index. A later time would hide their edits.
  await utimes(join(folder, "index"), atime, mtime);
  for (const name of await readdir(dirname(index))) {
    if (name.startsWith("sharedindex.")) await copyFile(join(dirname(index), name), join(folder, name));
  }
}

/** Turns git's output into text for people and for Node's file functions. */
export function readable(output: string): string {
  return Buffer.from(output, "latin1").toString();
}

function gitIn(cwd: string, env: NodeJS.ProcessEnv, settings: readonly string[]): Git {
  const flags = settings.flatMap((setting) => ["-c", setting]);
  return (args, { input = "", env: extra, maxBytes = Number.POSITIVE_INFINITY } = {}) =>
    new Promise((done, fail) => {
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
        else fail(new Error(`git ${args[0]} failed on the workspace's snapshot: ${errors.trim()}`));
      });
      // When git stops reading early, its exit code says why.
      child.stdin.on("error", () => {}).end(input, "latin1");
    });
}
