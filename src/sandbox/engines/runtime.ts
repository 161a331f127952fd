import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { chmod, copyFile, mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import type { ContainerCli } from "./cli.ts";
import { INSIDE } from "./layout.ts";
import { hostPrograms, nodeLibraries } from "./programs.ts";

export interface Runtime {
  /** To be mounted at `INSIDE.runtime`. */
  readonly folder: string;
  /** Starts the tool host, inside. */
  readonly command: readonly string[];
  readonly ripgrep: readonly [string];
}

/** Where a worker that is not on Linux takes Node from, unless COUNTERSIGN_RUNTIME_IMAGE says otherwise. */
const RUNTIME_IMAGE = "node:24-bookworm";
const STAGE_WITHIN_MS = 15 * 60_000;

/** Writes a tar archive with the image's Node, its libraries and ripgrep. `$1` is the package that has ripgrep. */
const PACK_RUNTIME = `set -e
mkdir /tmp/runtime && cd /tmp/runtime
node=$(command -v node)
cp -L "$node" $(ldd "$node" | grep -o '/[^ ]* (' | cut -d' ' -f1) .
rg=$(command -v rg) || {
  npm install --prefix /tmp/rg --ignore-scripts --no-audit "$1" >&2
  rg=$(echo /tmp/rg/node_modules/@vscode/ripgrep-linux-*/bin/rg)
}
cp -L "$rg" .
chmod 755 *
tar -cf - *`;

/**
 * Gathers what the tool host runs on in one folder that containers can mount. They are copies, because a worker that is
 * itself in a container can mount only what its host also sees.
 */
export async function stageRuntime(cli: ContainerCli): Promise<Runtime> {
  const { bundle, ripgrep } = await hostPrograms();
  const isLinux = process.platform === "linux";
  const image = isLinux ? undefined : cli.env.COUNTERSIGN_RUNTIME_IMAGE || RUNTIME_IMAGE;
  const files = isLinux ? [bundle, ripgrep, process.execPath, ...(await nodeLibraries())] : [bundle];
  const versions = await Promise.all(
    files.map((path) => stat(path).then(({ size, mtimeMs }) => [path, size, mtimeMs])),
  );
  const folder = await stageFolder(cli, [image, ...versions], async (partial) => {
    if (image) await unpackRuntime(cli, image, partial);
    for (const path of files) {
      const copy = join(partial, basename(path));
      await copyFile(path, copy, constants.COPYFILE_FICLONE);
      await chmod(copy, 0o755);
    }
  });
  const at = INSIDE.runtime;
  const loader = (await readdir(folder)).find((name) => name.startsWith("ld-"));
  // Through its own loader, Node needs nothing of the image, and its libraries reach no other program.
  const linker = loader ? [`${at}/${loader}`, "--library-path", at] : [];
  const node = isLinux ? basename(process.execPath) : "node";
  return { folder, command: [...linker, `${at}/${node}`, `${at}/${basename(bundle)}`], ripgrep: [`${at}/rg`] };
}

/** Nothing of a repository's runs in this container, so it has the engine's own network. */
async function unpackRuntime(cli: ContainerCli, image: string, folder: string): Promise<void> {
  const { dependencies } = createRequire(import.meta.url)("#root/package.json");
  const script = ["-c", PACK_RUNTIME, "sh", `@vscode/ripgrep@${dependencies["@vscode/ripgrep"]}`];
  const args = ["run", "--rm", "--memory=1g", "--log-driver=none", "--entrypoint=/bin/sh", await cli.reference(image)];
  await cli
    .pipe([...args, ...script], ["tar", "-xf", "-", "-C", folder], { timeoutMs: STAGE_WITHIN_MS })
    .catch((cause: Error) => {
      const advice = "Set COUNTERSIGN_RUNTIME_IMAGE to an image with Node and npm.";
      throw new Error(`Node and ripgrep for Linux cannot be taken from ${image}. ${advice}\n${cause.message}`, {
        cause,
      });
    });
}

/** Puts texts in a folder that containers can mount, each in a file of its name that everyone may read. */
export function stageTexts(cli: ContainerCli, texts: Readonly<Record<string, string>>): Promise<string> {
  return stageFolder(cli, texts, async (folder) => {
    for (const [name, text] of Object.entries(texts)) {
      await writeFile(join(folder, name), text);
      await chmod(join(folder, name), 0o644);
    }
  });
}

/** Fills a folder once for each `key`. It appears whole or not at all. */
async function stageFolder(cli: ContainerCli, key: unknown, fill: (folder: string) => Promise<void>): Promise<string> {
  const cache = join(cli.data, "runtime");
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
