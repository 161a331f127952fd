// What an engine with images can do with them.
import type { Params } from "./protocol/methods.ts";
import type { CallOptions, SandboxSpec } from "./sandbox.ts";

export interface Images {
  /** Pulls the image if the engine lacks it. */
  get(name: string, options?: CallOptions): Promise<ImageInfo>;
  /** Whether the engine has the image that was built under this name. Asking counts as a use of it. */
  has(name: string): Promise<boolean>;
  /**
   * Starts a container from `spec.image`, lets `work` change it, and keeps the result under `spec.name`. It is confined
   * like a sandbox, except that it may be root. Built images that have gone out of use are removed afterwards.
   */
  build(spec: BuildSpec, work: (builder: Builder) => Promise<void>): Promise<void>;
  /** Writes a built image to a tar file, for `load` on another machine. */
  save(name: string, file: string, options?: CallOptions): Promise<void>;
  load(file: string, options?: CallOptions): Promise<void>;
}

export interface ImageInfo {
  readonly id: string;
  readonly env: Readonly<Record<string, string>>;
  readonly user: string;
  readonly workdir: string;
  /** The TCP ports that it exposes. */
  readonly ports: readonly number[];
}

export interface BuildSpec
  extends Pick<SandboxSpec, "image" | "label" | "mark" | "lifetimeMs" | "egress" | "resources">,
    CallOptions {
  /** Begins with `BUILT_IMAGES`. */
  readonly name: string;
  /** All the variables of the new image. They hold in a sandbox. */
  readonly env: Readonly<Record<string, string>>;
}

export interface ContextFile {
  readonly path: string;
  readonly content: Uint8Array;
  readonly executable: boolean;
}

type Copy = Omit<Params["build.copy"], "root">;

export interface Builder {
  /** Rejects with the end of the output, if the command fails. */
  run(step: Params["build.run"]): Promise<void>;
  /** `files` are all that lies at or below the sources. */
  copyFiles(files: AsyncIterable<ContextFile> | Iterable<ContextFile>, step: Copy): Promise<void>;
  /** The sources may hold the wildcards `*`, `?` and `[]`. */
  copyFromImage(image: string, step: Copy): Promise<void>;
}
