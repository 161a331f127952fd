// Built images between jobs, as files in the job's cache folder. They are all built from the default branch.
import { existsSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Log } from "../src/run/ports.ts";
import type { Images } from "../src/sandbox/images.ts";
import type { Engine } from "../src/sandbox/sandbox.ts";

/** A file holds the image's base too, so a quicker build costs less to repeat than to download. */
const WORTH_KEEPING_MS = 30_000;
/** GitHub gives a repository 10 GB for all its caches. */
const MAX_BYTES = 4 * 2 ** 30;

export interface KeptImages {
  /** Loads an image from the folder before it would build one. */
  readonly engine: Engine;
  /** Writes the images that were slow to build into the folder. */
  save(): Promise<void>;
}

/** Trouble with a file costs a warning, and the image is built again. */
export function keepImages(engine: Engine, folder: string, log: Log, worthMs = WORTH_KEEPING_MS): KeptImages {
  const { images } = engine;
  if (!images) return { engine, save: async () => {} };
  const fileOf = (name: string): string => join(folder, `image-${name.split(":").at(-1)}`);
  const slow = new Set<string>();

  const has: Images["has"] = async (name) => {
    if (await images.has(name)) return true;
    if (!existsSync(fileOf(name))) return false;
    await images.load(fileOf(name)).catch((err) => log.warn({ err }, "A cached image could not be loaded"));
    await rm(fileOf(name), { force: true });
    return images.has(name);
  };

  const build: Images["build"] = async (spec, work) => {
    const began = Date.now();
    await images.build(spec, work);
    if (Date.now() - began >= worthMs) slow.add(spec.name);
  };

  const save = async (): Promise<void> => {
    for (const name of slow) {
      try {
        await images.save(name, fileOf(name));
        if ((await stat(fileOf(name))).size > MAX_BYTES) throw new Error(`It is over ${MAX_BYTES / 2 ** 30} GiB.`);
      } catch (err) {
        log.warn({ err }, "A built image was not cached");
        await rm(fileOf(name), { force: true });
      }
    }
  };
  return { engine: { ...engine, images: { ...images, has, build } }, save };
}
