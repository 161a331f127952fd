import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessAborted } from "../client.ts";
import { BUILT_IMAGES } from "../image-name.ts";
import type { ImageInfo, Images } from "../images.ts";
import type { CallOptions } from "../sandbox.ts";
import type { ContainerCli } from "./cli.ts";

const TRANSFER_WITHIN_MS = 15 * 60_000;
const DAY_MS = 24 * 3_600_000;

/** A built image goes after a week without use. Beyond the most recent ones, it goes after a day. */
const KEEP = { days: 7, recent: 20 };

export function containerImages(cli: ContainerCli): Images {
  // Engines do not record when an image was last used, so each built one has an empty file here that does.
  const uses = join(cli.data, "images", cli.name);
  async function markUsed(name: string): Promise<void> {
    await mkdir(uses, { recursive: true });
    await writeFile(join(uses, name.slice(`${BUILT_IMAGES}:`.length)), "");
  }
  const exists = (name: string): Promise<boolean> => inspectImage(cli, name).then(Boolean, () => false);

  const building = new Map<string, Promise<void>>();

  /** An Action's data folder goes with its job, so the images of earlier jobs are known only by when they were made. */
  async function oldStrays(known: readonly string[]): Promise<string[]> {
    const listing = await cli.run(["images", "--format={{.Tag}} {{.CreatedAt}}", BUILT_IMAGES]);
    return listing.split("\n").flatMap((line) => {
      const [tag = "", day = ""] = line.split(" ");
      return !known.includes(tag) && Date.now() - Date.parse(day) > KEEP.days * DAY_MS ? tag : [];
    });
  }

  async function sweep(): Promise<void> {
    const ageOf = async (tag: string): Promise<number> => Date.now() - (await stat(join(uses, tag))).mtimeMs;
    const known = await readdir(uses);
    const all = await Promise.all(known.map(async (tag) => ({ tag, age: await ageOf(tag) })));
    const unused = all
      .sort((a, b) => a.age - b.age)
      .filter(({ age }, rank) => age >= DAY_MS * (rank < KEEP.recent ? KEEP.days : 1));
    for (const tag of [...unused.map(({ tag }) => tag), ...(await oldStrays(known))]) {
      // The engine refuses while a container uses it, and the next sweep tries again.
      await cli.run(["rmi", `${BUILT_IMAGES}:${tag}`]).catch(() => {});
      if (!(await exists(`${BUILT_IMAGES}:${tag}`))) await rm(join(uses, tag), { force: true });
    }
  }

  return {
    get: (name, options) => getImage(cli, name, options),
    async has(name) {
      const found = await exists(name);
      if (found) await markUsed(name);
      return found;
    },
    async build(spec, work) {
      const { buildImage } = await import("./builder.ts");
      // Runs that need the same image take turns, and only the first builds it.
      const turn = unlessAborted(Promise.allSettled([building.get(spec.name)]), spec.signal).then(async () => {
        if (!(await exists(spec.name))) await buildImage(cli, spec, work);
      });
      building.set(spec.name, turn);
      await turn.finally(() => building.get(spec.name) === turn && building.delete(spec.name));
      await markUsed(spec.name);
      // Another worker may be sweeping too, and the build has succeeded either way.
      await sweep().catch(() => {});
    },
    async save(name, file, options) {
      await cli.run(["save", `--output=${file}`, await cli.reference(name)], {
        ...options,
        timeoutMs: TRANSFER_WITHIN_MS,
      });
    },
    async load(file, options) {
      await cli.run(["load", `--input=${file}`], { ...options, timeoutMs: TRANSFER_WITHIN_MS });
    },
  };
}

export async function getImage(cli: ContainerCli, name: string, options: CallOptions = {}): Promise<ImageInfo> {
  const reference = await cli.reference(name);
  const found = await inspectImage(cli, name).catch(() => undefined);
  if (found) return found;
  await cli.run(["pull", "--", reference], { ...options, timeoutMs: TRANSFER_WITHIN_MS }).catch((cause: Error) => {
    options.signal?.throwIfAborted();
    throw new Error(`The image ${name} cannot be pulled: ${cause.message.split("\n").at(-1)}`, { cause });
  });
  return inspectImage(cli, name);
}

interface Inspected {
  Id: string;
  Config?: { Env?: string[] | null; User?: string; WorkingDir?: string; ExposedPorts?: object | null } | null;
}

export async function inspectImage(cli: ContainerCli, name: string): Promise<ImageInfo> {
  const answer = await cli.run(["image", "inspect", "--", await cli.reference(name)]);
  const [{ Id, Config }]: [Inspected] = JSON.parse(answer);
  return {
    id: Id,
    env: Object.fromEntries((Config?.Env ?? []).map((pair) => pair.split(/=(.*)/s, 2))),
    user: Config?.User ?? "",
    workdir: Config?.WorkingDir || "/",
    ports: Object.keys(Config?.ExposedPorts ?? {})
      .filter((port) => /^\d+(?:\/tcp)?$/.test(port))
      .map((port) => Number.parseInt(port, 10)),
  };
}
