export const TOOLCHAINS = ["node", "python", "go", "rust", "java", "ruby"] as const;
export type Toolchain = (typeof TOOLCHAINS)[number];

/** The keys that say how a repository is built and tested. */
export interface Recipe {
  /** Paths are from the repository's root. Without `context`, a build's context is that root. */
  readonly image: string | { readonly dockerfile: string; readonly context?: string };
  /** Further languages to add to the image, each with a version such as `3.12`. */
  readonly toolchains: Readonly<Partial<Record<Toolchain, string>>>;
  readonly packages: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  readonly services: Readonly<Record<string, Service>>;
  readonly setup: readonly string[];
  readonly start: readonly string[];
  readonly verify: readonly string[];
  readonly resources: Resources;
}

export interface Service {
  readonly image: string;
  readonly variables: Readonly<Record<string, string>>;
  /** A command, run in the service's container, that passes once the service answers. */
  readonly ready?: string;
  /** Takes the place of the image's own command. */
  readonly command?: readonly string[];
  /** As `5433:5432`: the port on the sandbox's localhost that leads to a port of the service. */
  readonly ports?: readonly string[];
}

/** Sizes are in bytes. */
export interface Resources {
  readonly memory: number;
  readonly cpus: number;
  readonly disk: number;
}
