import { posix } from "node:path";
import type { ProgramConfig, ProgramsConfig } from "../../config/schema/languages.ts";
import { callHost } from "../../tools/host.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Surroundings } from "../extension.ts";
import type { WellKnown } from "./well-known.ts";

type Candidate = ProgramConfig & WellKnown;

/** A program that is installed, and the folder of the workspace that it runs in. */
export type Found = Candidate & { readonly root: string };

export function handles({ extensions }: Pick<WellKnown, "extensions">, path: string): boolean {
  return extensions.some((ending) => path.toLowerCase().endsWith(ending));
}

/** Chooses the servers, or the formatters, for a file. */
export class Programs {
  readonly #kind: string;
  readonly #warn: Surroundings["warn"];
  readonly #named: Candidate[] = [];
  readonly #others: Candidate[];
  readonly #problems: string[] = [];

  constructor(
    kind: string,
    config: ProgramsConfig | undefined,
    table: Readonly<Record<string, WellKnown>>,
    warn: Surroundings["warn"],
  ) {
    this.#kind = kind;
    this.#warn = warn;
    const known = new Map(Object.entries(table));
    for (const entry of config?.named ?? []) {
      const key = entry.name.trim().toLowerCase();
      const usual = known.get(key);
      known.delete(key);
      if (entry.disabled) continue;
      const { command = usual?.command, extensions = usual?.extensions } = entry;
      if (command && extensions) this.#named.push({ ...entry, command, extensions, markers: usual?.markers });
      else {
        const names = Object.keys(table).join(", ");
        this.#problems.push(`The ${kind} ${entry.name} needs a command and extensions, as it is none of: ${names}.`);
      }
    }
    this.#others = config?.wellKnown ? [...known].map(([name, usual]) => ({ name, ...usual })) : [];
  }

  /** All that the configuration names for this file, or else the first well-known one that is installed. */
  async for(path: string, context: ToolContext): Promise<Found[]> {
    for (const problem of this.#problems.splice(0)) await this.#warn(problem);
    if (posix.isAbsolute(path)) return [];
    const named: Found[] = [];
    for (const candidate of this.#named.filter((each) => handles(each, path))) {
      const found = await find(candidate, path, context);
      if (found) named.push(found);
      else {
        const missing = `The ${this.#kind} ${candidate.name} is not used: ${candidate.command[0]} is not installed.`;
        await this.#warn(`${missing} Install it in \`setup\` or in the image.`);
      }
    }
    if (named.length > 0) return named;
    for (const candidate of this.#others.filter((each) => handles(each, path))) {
      const found = await find(candidate, path, context);
      if (found) return [found];
    }
    return [];
  }
}

async function find(candidate: Candidate, file: string, context: ToolContext): Promise<Found | undefined> {
  const { command, markers = [], signs } = candidate;
  const { root = ".", programs } = await callHost(context, "project.find", {
    file,
    markers,
    programs: command.slice(0, 1),
  });
  if (!programs[0]) return undefined;
  if (signs && !(await callHost(context, "project.find", { file, markers: signs, programs: [] })).root)
    return undefined;
  return { ...candidate, root, command: [programs[0], ...command.slice(1)] };
}
