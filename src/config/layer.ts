import type { Rule } from "../permission/rule.ts";
import type { AgentChange } from "./agents.ts";
import type { Sources } from "./config.ts";
import type { CommandConfig } from "./definitions.ts";
import type { OwnFile } from "./guards.ts";
import { joinServers } from "./schema/mcp.ts";
import type { Settings } from "./schema/settings.ts";

/** What one source of configuration says. */
export interface Layer {
  readonly settings: Omit<Settings, "permission" | "agent" | "command">;
  readonly sources: Sources;
  readonly rules: readonly Rule[];
  /** The rules of `limits.permission`. */
  readonly ceiling: readonly Rule[];
  readonly agents: readonly AgentChange[];
  /** Those of our own files that it was joined from, in order. */
  readonly files: readonly OwnFile[];
  readonly commands: readonly CommandConfig[];
  /** What `{env:…}` gave in the operator's own file, to be redacted. */
  readonly secrets: readonly string[];
  /** The variables that the operator lets repositories read. */
  readonly variables: Readonly<Record<string, string | undefined>>;
  readonly warnings: readonly string[];
  readonly notes: readonly string[];
}

export const EMPTY_LAYER: Layer = {
  settings: {},
  sources: {},
  rules: [],
  ceiling: [],
  agents: [],
  files: [],
  commands: [],
  secrets: [],
  variables: {},
  warnings: [],
  notes: [],
};

/** Later settings replace earlier ones, each key of a section on its own. Rules are joined in order. */
export function joinLayers(layers: readonly Layer[]): Layer {
  const settings = layers.map((layer) => layer.settings);
  return {
    settings: {
      ...overlay(settings),
      budget: overlay(settings.map(({ budget }) => budget ?? {})),
      resources: overlay(settings.map(({ resources }) => resources ?? {})),
      variables: overlay(settings.map(({ variables }) => variables ?? {})) as Settings["variables"],
      asks: overlay(settings.map(({ asks }) => asks ?? {})),
      triggers: overlay(settings.map(({ triggers }) => triggers ?? {})),
      publish: overlay(settings.map(({ publish }) => publish ?? {})),
      compaction: overlay(settings.map(({ compaction }) => compaction ?? {})),
      tool_output: overlay(settings.map(({ tool_output }) => tool_output ?? {})),
      opencode: overlay(settings.map(({ opencode }) => opencode ?? {})),
      proof: overlay(settings.map(({ proof }) => proof ?? {})),
      review: overlay(settings.map(({ review }) => review ?? {})),
      repair: overlay(settings.map(({ repair }) => repair ?? {})),
      commit: overlay(settings.map(({ commit }) => commit ?? {})),
      triage: {
        ...overlay(settings.map(({ triage }) => triage ?? {})),
        budget: overlay(settings.map(({ triage }) => triage?.budget ?? {})),
      },
      instructions: settings.flatMap(({ instructions }) => instructions ?? []),
      mcp: joinServers(settings.map(({ mcp }) => mcp)),
      plugin: settings.flatMap(({ plugin }) => plugin ?? []),
      skills: { paths: settings.flatMap(({ skills }) => skills?.paths ?? []) },
    },
    sources: overlay(layers.map((layer) => layer.sources)),
    rules: layers.flatMap((layer) => layer.rules),
    ceiling: layers.flatMap((layer) => layer.ceiling),
    agents: layers.flatMap((layer) => layer.agents),
    files: layers.flatMap((layer) => layer.files),
    commands: layers.flatMap((layer) => layer.commands),
    secrets: layers.flatMap((layer) => layer.secrets),
    variables: overlay(layers.map((layer) => layer.variables)),
    notes: layers.flatMap((layer) => layer.notes),
    warnings: layers.flatMap((layer) => layer.warnings),
  };
}

type Present<Values> = { [Key in keyof Values]?: NonNullable<Values[Key]> };

/** Without the keys that have no value. */
export function present<Values extends object>(values: Values): Present<Values> {
  return overlay([values]) as Present<Values>;
}

function overlay<Values extends object>(layers: readonly Values[]): Partial<Values> {
  const set = layers.flatMap((layer) => Object.entries(layer)).filter(([, value]) => value != null);
  return Object.fromEntries(set) as Partial<Values>;
}
