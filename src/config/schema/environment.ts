import { z } from "zod";
import { amount, commandLine, listOf, matching, scalar, section, shellCommands, wordsOf } from "./fields.ts";

export const DEFAULT_IMAGE = "node:24-bookworm";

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

const GIB = 2 ** 30;

export const DEFAULT_RECIPE = {
  image: DEFAULT_IMAGE,
  toolchains: {},
  packages: [],
  variables: {},
  services: {},
  setup: [],
  start: [],
  verify: [],
  resources: { memory: 4 * GIB, cpus: 2, disk: 20 * GIB },
} as const satisfies Recipe;

export const RECIPE_KEYS = Object.keys(DEFAULT_RECIPE) as readonly (keyof Recipe)[];

const MAX_SERVICES = 10;
const MAX_PACKAGES = 500;

// These names go on an engine's or a package manager's command line, where a leading dash would make one an option.
const IMAGE_FIX = `Write an image's name, such as ${DEFAULT_IMAGE}.`;
const imageName = matching(/^[A-Za-z0-9][\w.:/@-]*$/, IMAGE_FIX);
const PACKAGE_FIX = "Write a package's name, or a list such as [libpq-dev, graphviz].";
const packageName = matching(/^[A-Za-z0-9][\w.+:=~@-]*$/, PACKAGE_FIX);

const PATH_FIX = "Write a path inside the repository, from its root.";
const path = matching(/^(?![/~-])(?!(?:.*\/)?\.\.(?:\/|$)).+$/, PATH_FIX);
const BUILD_FIX = `${IMAGE_FIX} Or write { dockerfile: path }.`;
const build = section({ dockerfile: path, context: path.optional() }, BUILD_FIX);

const VARIABLES_FIX = "Write a map from variables' names to values, such as { TZ: UTC }.";
const variables = z
  .record(matching(/^[A-Za-z_]\w*$/, VARIABLES_FIX), scalar("Write text.").nullable(), VARIABLES_FIX)
  .refine((all) => Object.values(all).every((value) => !String(value).includes("\0")), "Remove the NUL character.")
  .transform((all) => Object.fromEntries(Object.entries(all).map(([name, value]) => [name, String(value ?? "")])));

const PORT_FIX = 'Write "5433:5432": the port on localhost, and then the port of the service.';
const service = section(
  {
    image: imageName,
    variables: variables.nullish().transform((all) => all ?? {}),
    ready: matching(/\S/, "Write a command, such as pg_isready.").optional(),
    command: commandLine("Write a program and its arguments as a list.").transform(wordsOf).optional(),
    ports: listOf(matching(/^[1-9]\d{0,4}:[1-9]\d{0,4}$/, PORT_FIX), PORT_FIX).optional(),
  },
  'Write a map, such as { image: "postgres:17", ready: pg_isready }.',
);

const VERSION_FIX = 'Write a version in quotes, such as "3.12".';
// YAML reads 3.10 as the number 3.1, so only a whole number may go without quotes.
const version = z.union([matching(/^\d+(?:\.\d+){0,2}$/, VERSION_FIX), z.int().positive()], VERSION_FIX);

const SIZE_FIX = "Write a number and a unit, such as 512m or 8g.";
const size = matching(/^\d+(?:\.\d+)? ?[MGTmgt][Ii]?[Bb]?$/, SIZE_FIX)
  .transform((text) => Number.parseFloat(text) * 1024 ** "bkmgt".indexOf(/[mgt]/.exec(text.toLowerCase())?.[0] ?? "b"))
  .transform(Math.ceil)
  .refine((bytes) => bytes >= 64 * 2 ** 20, "Write at least 64m.");

export const resources = section(
  {
    memory: size.nullish().describe("The most memory that a sandbox may use."),
    cpus: amount("number").nullish().describe("The most processors that a sandbox may keep busy."),
    disk: size.nullish().describe("The most that a sandbox may write."),
  },
  "Write a map, such as { memory: 8g, cpus: 4, disk: 20g }.",
);

export const environmentSettings = {
  image: z
    .union([imageName, build], BUILD_FIX)
    .nullish()
    .describe("The sandbox's container image, which needs `sh` and `git`, or `{ dockerfile: path }` to build one."),
  toolchains: section(
    Object.fromEntries(TOOLCHAINS.map((name) => [name, version.transform(String).optional()])),
    'Write a map, such as { python: "3.12" }.',
  )
    .nullish()
    .describe("More languages to add to the image, each with its version."),
  packages: listOf(packageName, PACKAGE_FIX, 0, MAX_PACKAGES)
    .nullish()
    .describe("The system's packages to add to the image."),
  variables: variables.nullish().describe("Variables for every command in the sandbox. They are not secret."),
  services: z
    .record(
      matching(/^[A-Za-z0-9][\w.-]{0,62}$/, "Name it with letters, digits and dashes."),
      service,
      "Write a map from names to services.",
    )
    .refine((all) => Object.keys(all).length <= MAX_SERVICES, `List at most ${MAX_SERVICES}.`)
    .nullish()
    .describe("Containers that run beside the sandbox, on its localhost, by name."),
  setup: shellCommands.nullish().describe("A command, or a list of them, that installs what the project needs."),
  start: shellCommands.nullish().describe("A command, or a list of them, to run in every sandbox after `setup`."),
  verify: shellCommands
    .nullish()
    .describe("A command, or a list of them, that must pass on a change before it is published."),
  resources: resources.nullish(),
};
