import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { chmod, copyFile, mkdir, mkdtemp, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { INSIDE } from "./layout.ts";
import { hostPrograms, nodeLibraries } from "./programs.ts";

export interface Runtime {
  /** To be mounted at `INSIDE.runtime`. */
  readonly folder: string;
  /** Starts the tool host, inside. */
  readonly command: readonly string[];
  readonly ripgrep: readonly [string];
}

/**
 * Gathers what the tool host runs on in one folder under `cache`. They are copies, because a worker that is itself
 * in a container can mount only what its host also sees.
 */
export async function stageRuntime(cache: string): Promise<Runtime> {
  const { bundle, ripgrep } = await hostPrograms();
  const at = INSIDE.runtime;
  const host = `${at}/${basename(bundle)}`;
  if (process.platform !== "linux") {
    return { folder: await stage([bundle], cache), command: ["node", host], ripgrep: ["rg"] };
  }
  const { loader, libraries } = await nodeLibraries();
  // Through its own loader, Node needs nothing of the image, and its libraries reach no other program.
  const linker = loader ? [`${at}/${basename(loader)}`, "--library-path", at] : [];
  return {
    folder: await stage([bundle, ripgrep, process.execPath, ...libraries], cache),
    command: [...linker, `${at}/${basename(process.execPath)}`, host],
    ripgrep: [`${at}/${basename(ripgrep)}`],
  };
}

async function stage(files: readonly string[], cache: string): Promise<string> {
  const versions = await Promise.all(
    files.map((path) => stat(path).then(({ size, mtimeMs }) => [path, size, mtimeMs])),
  );
  return stageFolder(cache, versions, async (folder) => {
    for (const path of files) {
      const copy = join(folder, basename(path));
      await copyFile(path, copy, constants.COPYFILE_FICLONE);
      await chmod(copy, 0o755);
    }
  });
}

/** Puts texts in a folder under `cache`, each in a file of its name that everyone may read. */
export function stageTexts(texts: Readonly<Record<string, string>>, cache: string): Promise<string> {
  return stageFolder(cache, texts, async (folder) => {
    for (const [name, text] of Object.entries(texts)) {
      await writeFile(join(folder, name), text);
      await chmod(join(folder, name), 0o644);
    }
  });
}

/** Fills a folder once for each `key`. It appears whole or not at all. */
async function stageFolder(cache: string, key: unknown, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cache, createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 16));
  if (existsSync(folder)) return folder;

  await mkdir(cache, { recursive: true });
  const partial = await mkdtemp(`${folder}-`);
  try {
    await fill(partial);
    await chmod(partial, 0o755);
    await rename(partial, folder);
  } catch (error) {
    await rm(partial, { recursive: true, force: true });
    // Another run may have finished the same folder first.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
