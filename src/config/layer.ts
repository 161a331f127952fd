import type { z } from "zod";
import type { Rule } from "../permission/rule.ts";
import type { AgentChange } from "./agents.ts";
import type { CommandConfig } from "./definitions.ts";
import { isMapping, type Located } from "./formats/yaml.ts";
import { ConfigError, describeProblem, quote } from "./problems.ts";
import { readRules } from "./rules/read.ts";
import type { LayerRule } from "./rules/tool-switches.ts";
import { joinServers, misplacedServers } from "./schema/mcp.ts";
import { OPERATOR_KEYS, type Settings, settingsSchema } from "./schema/settings.ts";

/** What one source of configuration says. */
export interface Layer {
  readonly settings: Omit<Settings, "permission" | "agent" | "command">;
  readonly rules: readonly LayerRule[];
  /** The rules of `limits.permission`. */
  readonly ceiling: readonly Rule[];
  readonly agents: readonly AgentChange[];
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
  rules: [],
  ceiling: [],
  agents: [],
  commands: [],
  secrets: [],
  variables: {},
  warnings: [],
  notes: [],
};

/** One of our own files, in which an unknown key is an error. */
export function layerFromTree(file: string, root: Located, owner: "operator" | "repository"): Layer {
  const misplaced = [...root.children].filter(([key]) => owner !== "operator" && OPERATOR_KEYS.includes(key));
  if (misplaced.length > 0) {
    const fix = "Remove it, or ask the operator to put it in the file that COUNTERSIGN_CONFIG names.";
    throw new ConfigError(
      misplaced.map(([key, { line }]) => ({
        file,
        line,
        message: `Only the operator can set "${key}". ${fix}`,
      })),
    );
  }
  const remote = owner === "operator" ? [] : misplacedServers(file, root);
  if (remote.length > 0) throw new ConfigError(remote);
  const parsed = settingsSchema.safeParse(root.value ?? {});
  if (!parsed.success) {
    const problems = parsed.error.issues.flatMap((issue) => explain(issue, root));
    throw new ConfigError(problems.sort((a, b) => a.line - b.line).map((found) => ({ file, ...found })));
  }

  const own = readRules(file, root.children.get("permission"));
  const ceiling = readRules(file, root.children.get("limits")?.children.get("permission"));
  const { permission: _, agent, command, ...settings } = parsed.data;
  const agents = [...(root.children.get("agent")?.children ?? [])].map(([name, node]) => {
    const { top_p: topP, permission: _, ...fields } = agent?.[name] ?? {};
    const reading = readRules(file, node.children.get("permission"));
    return { reading, change: { ...present({ ...fields, topP }), name, permission: reading.rules } };
  });
  const readings = [own, ceiling, ...agents.map(({ reading }) => reading)];
  const problems = readings.flatMap((reading) => reading.problems);
  if (problems.length > 0) throw new ConfigError(problems);
  const warnings = readings.flatMap((reading) => reading.warnings).map(describeProblem);
  return {
    ...EMPTY_LAYER,
    settings,
    rules: own.rules,
    ceiling: ceiling.rules,
    agents: agents.map(({ change }) => change),
    commands: Object.entries(command ?? {}).flatMap(([name, fields]) =>
      fields ? [{ ...present(fields), template: fields.template, name: name.toLowerCase() }] : [],
    ),
    warnings,
  };
}

/** A layer of one setting, from the variable or option called `source`. A blank value sets nothing. */
export function layerFromValue(source: string, key: "model" | "image" | "default_agent", value = ""): Layer {
  const parsed = settingsSchema.safeParse(value.trim() ? { [key]: value } : {});
  if (parsed.success) return { ...EMPTY_LAYER, settings: parsed.data };
  throw new ConfigError(
    parsed.error.issues.map(({ message }) => ({ file: source, message: `It cannot be ${quote(value)}. ${message}` })),
  );
}

/** Later settings replace earlier ones, each key of a section on its own. Rules are joined in order. */
export function joinLayers(layers: readonly Layer[]): Layer {
  const settings = layers.map((layer) => layer.settings);
  return {
    settings: {
      ...overlay(settings),
      budget: overlay(settings.map(({ budget }) => budget ?? {})),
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
    rules: layers.flatMap((layer) => layer.rules),
    ceiling: layers.flatMap((layer) => layer.ceiling),
    agents: layers.flatMap((layer) => layer.agents),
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

function explain(issue: z.core.$ZodIssue, root: Located): { line: number; message: string }[] {
  // A shorthand is checked in its long form, so the issue's path may go further than the file does.
  let node = root;
  const path: string[] = [];
  for (const key of issue.path.map(String)) {
    const child = node.children.get(key);
    if (!child) break;
    node = child;
    path.push(/^\w{1,40}$/.test(key) ? key : quote(key));
  }
  if (issue.code === "unrecognized_keys") {
    const messages = issue.message.split("\n");
    return issue.keys.map((key, index) => ({
      line: (node.children.get(key) ?? node).line,
      message: messages[index] ?? issue.message,
    }));
  }
  if (issue.code === "invalid_key") return [{ line: node.line, message: `${path.join(".")}: ${issue.message}` }];
  if (path.length < issue.path.length && isMapping(node)) {
    return [{ line: node.line, message: `${path.join(".")} has no ${String(issue.path.at(-1))}. ${issue.message}` }];
  }
  const message = `${path.join(".") || "The file"} cannot be ${describeValue(node.written ?? node.value)}. ${issue.message}`;
  return [{ line: node.line, message }];
}

function describeValue(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "string" ? quote(value) : String(value);
}
