import type { Recipe, Service, Toolchain } from "../../config/schema/environment.ts";
import type { Skipped } from "../environment.ts";
import type { Project } from "./languages/language.ts";
import { contains } from "./repository.ts";

export interface Sourced<T> {
  readonly value: T;
  readonly source: string;
}

export type Variables = Readonly<Record<string, string>>;
export type Versions = Partial<Record<Toolchain, Sourced<string>>>;

/** Stand in a workflow's text for values that only GitHub has. */
export const UNKNOWN = "$__UNKNOWN__";
export const SECRET = "$__SECRET__";
/** Stands for the repository's root, whose path is known only inside a sandbox. */
export const WORKSPACE = "$GITHUB_WORKSPACE";

/** `prepare` changes files or settings, `start` needs a service or is one, and `other` is not recognised. */
export type Role = "install" | "prepare" | "start" | "build" | "lint" | "test" | "other";

/** One statement of a script, with what it needs in order to run in a shell of its own. */
export interface Command {
  readonly text: string;
  readonly role: Role;
  readonly folder: string;
  readonly source: string;
  readonly language?: Toolchain;
  readonly variables?: Variables;
  /** Earlier statements of its script that set up the shell. */
  readonly preamble?: readonly string[];
  /** The programs that it runs, also by way of the repository's own scripts. */
  readonly programs?: readonly string[];
  /** Set on an install that fetches ahead what a check would fetch as it runs. */
  readonly ahead?: "tool" | "dependencies";
  /** Set on a test that cannot run here. The project's usual tests take its place. */
  readonly lost?: boolean;
}

/** What one job or one devcontainer asks for. */
export interface Plan {
  readonly source: string;
  image?: Sourced<Recipe["image"]>;
  /** The toolchains that it sets up, with or without a version. */
  readonly languages: Set<Toolchain>;
  readonly versions: Versions;
  /** The versions that it asks for of package managers. */
  readonly managers: Record<string, string>;
  readonly packages: Sourced<string>[];
  readonly services: Map<string, Sourced<Service>>;
  variables: Variables;
  readonly commands: Command[];
  readonly skipped: Skipped[];
  /** How many things were left out that its tests may need. */
  doubts: number;
}

export function emptyPlan(source: string): Plan {
  const lists = { packages: [], commands: [], skipped: [] };
  return {
    source,
    languages: new Set(),
    versions: {},
    managers: {},
    services: new Map(),
    variables: {},
    doubts: 0,
    ...lists,
  };
}

/** The plan's tests of one of the projects. A test belongs to the nearest project of its language. */
export function testsOf(plan: Plan, project: Project | undefined, projects: readonly Project[]): Command[] {
  return plan.commands.filter(
    (command) => command.role === "test" && (!project || ownersOf(command, projects).includes(project)),
  );
}

/** A command that runs above its language's projects, as `make test` at the root may, belongs to them all. */
export function ownersOf({ language, folder }: Command, projects: readonly Project[]): Project[] {
  const kin = projects.filter((project) => !language || project.language === language);
  const around = kin.filter((project) => contains(project.folder, folder));
  const nearest = around.findLast(({ test }) => test.length > 0) ?? around.at(-1);
  return nearest ? [nearest] : kin.filter((project) => contains(folder, project.folder));
}

export function skip({ skipped }: { skipped: Skipped[] }, what: string, source: string, why: string): void {
  const [line = "", ...more] = what.replaceAll(UNKNOWN, "…").replaceAll(SECRET, "***").trim().split("\n");
  skipped.push({ what: line.length > 160 || more.length > 0 ? `${line.slice(0, 160)} …` : line, source, why });
}

export const WHY = {
  secret: "It needs a secret.",
  unknown: "It needs a value that is known only while the workflow runs.",
  publishes: "It publishes or deploys.",
  reports: "It only serves CI.",
} as const;

/** Why a text cannot be used, if it holds a value that only GitHub has. */
export function missingValue(text: string): string | undefined {
  return text.includes(SECRET) ? WHY.secret : text.includes(UNKNOWN) ? WHY.unknown : undefined;
}

export function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A command line that runs from the repository's root, where the `given` variables are set already. */
export function commandLine({ text, folder, variables = {}, preamble = [] }: Command, given: Variables): string {
  const exported = Object.entries(variables)
    .filter(([name, value]) => given[name] !== value)
    .map(([name, value]) => `${name}=${quoteValue(value)}`);
  const before = [
    ...(folder ? [`cd ${quote(folder.replace(/^-/, "./-"))}`] : []),
    ...(exported.length > 0 ? [`export ${exported.join(" ")}`] : []),
    ...preamble,
  ];
  if (/\$\{?GITHUB_WORKSPACE/.test([...before, text].join())) before.unshift('export GITHUB_WORKSPACE="$PWD"');
  // Without these options, a check that fails in a loop or ahead of a pipe would pass.
  const strict = /[;\n]|[^|]\|[^|]/.test(text) ? "set -eo pipefail; " : "";
  return strict + [...before, before.length > 0 && /\|\||&$/.test(text) ? `{ ${text}\n}` : text].join(" && ");
}

function quoteValue(value: string): string {
  const pieces = value.split(/(\$(?:HOME|PATH|GITHUB_WORKSPACE)\b)/);
  return pieces.map((piece, index) => (index % 2 ? `"${piece}"` : piece && quote(piece))).join("");
}
