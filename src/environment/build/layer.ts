// An image, as the steps that make it. Working these out costs little, and their hash names the result.
import { createHash } from "node:crypto";
import { BUILT_IMAGES } from "../../sandbox/image-name.ts";
import type { Builder, BuildSpec, ImageInfo, Images } from "../../sandbox/images.ts";

/** Changes when the same steps would give another image. */
const FORMAT = 1;

const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** What one instruction of a Dockerfile hands to the next. */
export interface State {
  readonly env: Readonly<Record<string, string>>;
  readonly args: Readonly<Record<string, string>>;
  readonly user: string;
  readonly workdir: string;
  readonly shell: readonly string[];
}

export interface Step {
  /** For progress and errors, such as `Dockerfile:3 RUN make`. */
  readonly title: string;
  /** All that its result depends on. */
  readonly inputs: unknown;
  /** An image that it copies from. */
  readonly needs?: Layer;
  apply(builder: Builder): Promise<void>;
}

export interface Layer {
  readonly image: string;
  /** Changes when its content would. */
  readonly id: string;
  readonly state: State;
  /** Absent for an image that is pulled. */
  readonly recipe?: { readonly base: Layer; readonly steps: readonly Step[] };
}

export function pulledLayer(image: string, { id, env, user, workdir }: ImageInfo, scope: string): Layer {
  const state = { env: { PATH: DEFAULT_PATH, ...env }, args: {}, user, workdir, shell: ["/bin/sh", "-c"] };
  return { image, id: `${scope} ${id.replace("sha256:", "")}`, state };
}

export function layerOver(base: Layer, steps: readonly Step[], state: State): Layer {
  const env = Object.fromEntries(Object.entries(state.env).filter(([name, value]) => base.state.env[name] !== value));
  if (steps.length === 0 && Object.keys(env).length === 0) return { ...base, state };
  const inputs = [FORMAT, base.id, env, steps.map((step) => [step.inputs, step.needs?.id])];
  const id = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 40);
  return { image: `${BUILT_IMAGES}:${id}`, id, state, recipe: { base, steps } };
}

export type BuildOptions = Omit<BuildSpec, "image" | "name" | "env">;

/** Builds what the engine lacks of a layer and of those that it needs. */
export async function buildLayer(
  images: Images,
  { image, state, recipe }: Layer,
  options: BuildOptions,
): Promise<void> {
  if (!recipe || (await images.has(image))) return;
  const { base, steps } = recipe;
  for (const needed of [base, ...steps.flatMap((step) => step.needs ?? [])]) await buildLayer(images, needed, options);
  await images.build({ ...options, image: base.image, name: image, env: state.env }, async (builder) => {
    for (const step of steps) {
      options.onOutput?.(`${step.title}\n`);
      await step.apply(builder).catch((cause: Error) => {
        options.signal?.throwIfAborted();
        throw new Error(`${step.title} failed. ${cause.message}`, { cause });
      });
    }
  });
}
