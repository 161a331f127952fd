// Turns a resolved environment into what a sandbox is started with.
import type { Files } from "../config/config.ts";
import type { Recipe, Toolchain } from "../config/schema/environment.ts";
import { qualifiedImage } from "../sandbox/image-name.ts";
import type { Images } from "../sandbox/images.ts";
import type { Egress, Engine, SandboxSpec, ServiceSpec } from "../sandbox/sandbox.ts";
import { fitForSandbox, withPackages, withToolchain } from "./build/additions.ts";
import { buildLayer, type Layer, pulledLayer } from "./build/layer.ts";
import type { Environment } from "./environment.ts";
import { imageRefusal } from "./image-names.ts";
import { officialImage } from "./infer/versions.ts";

const BUILD_WITHIN_MS = 30 * 60_000;
/** A run opens several sandboxes. They all do without the same inferred parts, and only the first waits to learn that. */
const REMEMBER_FAILURE_MS = 10 * 60_000;

export interface PrepareOptions {
  readonly engine: Engine;
  readonly environment: Environment;
  /** The default branch. */
  readonly files: Files;
  /** The operator's `limits.images`. */
  readonly allowedImages: readonly string[] | undefined;
  /** Takes the place of an inferred image that cannot be had. */
  readonly fallbackImage: string;
  /** A build's only way out. */
  readonly egress: Egress | undefined;
  /** Names the repository and what `egress` gives it access to. A built image is shared only within one scope. */
  readonly scope?: string;
  /** As `SandboxSpec.label`. */
  readonly label?: string;
  readonly signal: AbortSignal;
  /** Receives the output of pulls and builds. */
  onOutput?(text: string): void;
}

export interface PreparedEnvironment {
  readonly spec: Pick<SandboxSpec, "image" | "variables" | "services" | "resources">;
  readonly notes: string[];
}

/** Pulls and builds what is missing. A written part that cannot be had is an error, and an inferred one a note. */
export async function prepareEnvironment(options: PrepareOptions): Promise<PreparedEnvironment> {
  const { engine, environment } = options;
  const { variables, resources } = environment;
  if (!engine.images) return withoutImages(options);
  const [image, services] = [new Preparation(engine.images, options), new Preparation(engine.images, options)];
  await services.checkWritten();
  const [name, specs] = await Promise.all([image.image(), services.services()]);
  return { spec: { image: name, variables, services: specs, resources }, notes: [...image.notes, ...services.notes] };
}

async function withoutImages(options: PrepareOptions): Promise<PreparedEnvironment> {
  const { engine, environment, allowedImages, fallbackImage } = options;
  const { image, packages, services, variables, resources, inferred, sources } = environment;
  const refusal =
    typeof image === "string" && !inferred.includes("image") && (await imageRefusal(allowedImages, image));
  if (refusal) throw new Error(refusal);
  const impossible: [keyof Recipe, string | false][] = [
    ["image", typeof image !== "string" && `build ${image.dockerfile}`],
    ["packages", packages.length > 0 && `install ${packages.join(", ")}`],
    ["services", Object.keys(services).length > 0 && `run ${Object.keys(services).join(", ")}`],
  ];
  const notes = impossible.flatMap(([key, what]) => {
    if (!what) return [];
    const text = `The engine ${engine.name} cannot ${what} (\`${key}\`, from ${sources[key]}). The engines docker and podman can.`;
    if (inferred.includes(key)) return text;
    throw new Error(`${text} Choose one with COUNTERSIGN_SANDBOX or --sandbox.`);
  });
  return { spec: { image: fallbackImage, variables, resources }, notes };
}

const failures = new WeakMap<Images["get"], Map<string, Error>>();

class Preparation {
  readonly notes: string[] = [];
  readonly #images: Images;
  readonly #options: PrepareOptions;

  constructor(images: Images, options: PrepareOptions) {
    this.#images = images;
    this.#options = options;
  }

  /** So that a refusal comes before any work. */
  async checkWritten(): Promise<void> {
    const { image, services, inferred } = this.#options.environment;
    if (typeof image === "string" && !inferred.includes("image")) await this.#check(image);
    if (!inferred.includes("services")) for (const service of Object.values(services)) await this.#check(service.image);
  }

  async services(): Promise<Record<string, ServiceSpec>> {
    const { services, inferred } = this.#options.environment;
    const optional = inferred.includes("services");
    const found = await Promise.all(
      Object.entries(services).map(async ([name, service]) => {
        const layer = await this.#part("services", `The service ${name}`, () => this.#pull(service.image, optional));
        return layer ? [[name, { ...service, optional }]] : [];
      }),
    );
    return Object.fromEntries(found.flat());
  }

  async image(): Promise<string> {
    const { environment, fallbackImage } = this.#options;
    const { image, packages, toolchains, inferred } = environment;
    const isFallback = typeof image === "string" && qualifiedImage(image) === qualifiedImage(fallbackImage);
    const optional = inferred.includes("image") && !isFallback;
    const addsNothing = packages.length === 0 && Object.keys(toolchains).length === 0;
    if (typeof image === "string" && !optional && addsNothing) return this.#check(image).then(() => image);

    const own = async (): Promise<Layer> => {
      if (typeof image === "string" && !optional) return this.#pull(image, false);
      const layer = typeof image === "string" ? await this.#pull(image, true) : await this.#dockerfile(image, optional);
      return this.#build(fitForSandbox(layer), optional);
    };
    const what = `The image ${typeof image === "string" ? image : `of ${image.dockerfile}`}`;
    const wanted = await (isFallback ? own() : this.#part("image", what, own, `${fallbackImage} takes its place`));
    let layer = wanted ?? (await this.#pull(fallbackImage, false));

    for (const [language, version] of Object.entries(toolchains).sort() as [Toolchain, string][]) {
      const mayFail = inferred.includes("toolchains");
      const added = await this.#part("toolchains", `The toolchain ${language} ${version}`, async () => {
        const official = await this.#pull(officialImage(language, version, false), mayFail);
        return official.id === layer.id ? layer : this.#build(withToolchain(layer, language, official), mayFail);
      });
      layer = added ?? layer;
    }
    if (packages.length === 0) return layer.image;
    const install = (): Promise<Layer> => this.#build(withPackages(layer, packages), inferred.includes("packages"));
    return ((await this.#part("packages", "The list of packages", install)) ?? layer).image;
  }

  /** Resolves to nothing where an inferred part cannot be had. */
  async #part(
    key: keyof Recipe,
    what: string,
    work: () => Promise<Layer>,
    instead = "it is left out",
  ): Promise<Layer | undefined> {
    const { environment, signal } = this.#options;
    try {
      return await work();
    } catch (cause) {
      signal.throwIfAborted();
      const subject = `${what} (from ${environment.sources[key]}) cannot be had`;
      const { message } = cause as Error;
      if (!environment.inferred.includes(key)) throw new Error(`${subject}. ${message}`, { cause });
      this.notes.push(`${subject}, so ${instead}. ${brief(message)}`);
      return undefined;
    }
  }

  async #dockerfile(
    { dockerfile, context = "." }: Exclude<Recipe["image"], string>,
    optional: boolean,
  ): Promise<Layer> {
    const { files } = this.#options;
    const [bytes, { dockerfileLayer }, { buildContext }] = await Promise.all([
      files.read(dockerfile),
      import("./build/dockerfile.ts"),
      import("./build/context.ts"),
    ]);
    if (!bytes) throw new Error(`${dockerfile} is not on the default branch.`);
    return dockerfileLayer(dockerfile, bytes, {
      context: buildContext(files, context, dockerfile),
      check: (image) => this.#check(image),
      pull: (image) => this.#pull(image, optional),
    });
  }

  async #check(image: string): Promise<void> {
    const refusal = await imageRefusal(this.#options.allowedImages, image);
    if (refusal) throw new Error(refusal);
  }

  async #pull(image: string, optional: boolean): Promise<Layer> {
    const { scope = "", signal, onOutput } = this.#options;
    await this.#check(image);
    const info = await this.#once(optional && image, () => this.#images.get(image, { signal, onOutput }));
    return pulledLayer(image, info, scope);
  }

  async #build(layer: Layer, optional: boolean): Promise<Layer> {
    const { environment, egress, label = "build", signal, onOutput } = this.#options;
    const options = { label, egress, resources: environment.resources, lifetimeMs: BUILD_WITHIN_MS, signal, onOutput };
    await this.#once(optional && layer.id, () => buildLayer(this.#images, layer, options));
    return layer;
  }

  /** Work that has a `key` and has just failed is not tried again. */
  async #once<T>(key: string | false, work: () => Promise<T>): Promise<T> {
    if (!key) return work();
    const failed = failures.get(this.#images.get) ?? new Map<string, Error>();
    failures.set(this.#images.get, failed);
    if (failed.has(key)) throw failed.get(key);
    return work().catch((error: Error) => {
      this.#options.signal.throwIfAborted();
      failed.set(key, error);
      setTimeout(() => failed.delete(key), REMEMBER_FAILURE_MS).unref();
      throw error;
    });
  }
}

/** A note is one line: what failed, and its last words. */
function brief(message: string): string {
  const lines = message.split("\n").filter((line) => line.trim());
  return [lines[0], ...lines.slice(1).slice(-2)].map((line) => line?.trim().slice(0, 400)).join(" ");
}
