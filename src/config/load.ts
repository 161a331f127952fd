import { isDeepStrictEqual } from "node:util";
import type { Rule } from "../permission/rule.ts";
import type { Config, Files } from "./config.ts";
import type { SourceFile } from "./formats/source.ts";
import { parseYaml } from "./formats/yaml.ts";
import { holdGuards } from "./guards.ts";
import { loadInstructions, nestedInstructions } from "./instructions.ts";
import { joinLayers, type Layer } from "./layer.ts";
import { LIMITS } from "./limits.ts";
import { loadSkills, markdownLayer } from "./markdown.ts";
import { findPlugins } from "./plugins.ts";
import { ConfigError } from "./problems.ts";
import { expand, repositorySources, type Sources } from "./references.ts";
import { commandsOf, imageOf, withDefaults } from "./resolve.ts";
import { settleSwitches } from "./rules/tool-switches.ts";
import { leakedReferences, mcpSecrets } from "./schema/mcp.ts";
import { endpointSecrets } from "./schema/providers.ts";
import { sandboxedSecrets, sharedVariables } from "./secrets.ts";
import { layerFromTree, layerFromValue } from "./strict.ts";

export const REPOSITORY_FILES = [".github/agent.yml", ".github/agent.yaml"] as const;
const OPENCODE_FILES = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const SKILL_FOLDERS = [
  ...[".claude/skills", ".agents/skills"],
  ...[".opencode/skill", ".opencode/skills", ".github/agent/skill", ".github/agent/skills"],
];

export interface LoadOptions {
  readonly operator?: Layer;
  /** From the owner's `.github` repository. */
  readonly owner?: Layer;
  /** The default branch, or a local checkout. Never the change under work, whose author could loosen the rules. */
  readonly files: Files;
  readonly overrides?: { readonly model?: string; readonly image?: string; readonly agent?: string };
}

export interface Loaded {
  readonly config: Config;
  readonly warnings: string[];
  /** Of what is ignored and harmless, which would be noise in a receipt. */
  readonly notes: readonly string[];
}

/** Resolves every layer, later over earlier. Throws a `ConfigError` if one cannot be read. */
export async function loadConfig(options: LoadOptions): Promise<Loaded> {
  const { files, overrides } = options;
  const { inherited, own } = await readLayers(options);
  const joined = joinLayers([
    inherited,
    own,
    layerFromValue("The model option", "model", overrides?.model),
    layerFromValue("The image option", "image", overrides?.image),
    layerFromValue("The agent option", "default_agent", overrides?.agent),
  ]);
  const layer = holdGuards(joined);
  const [{ instructions, ...ofInstructions }, { skills, ...ofSkills }, { plugins, ...ofPlugins }] = await Promise.all([
    loadInstructions(files, layer.settings.instructions ?? []),
    loadSkills(files, [...SKILL_FOLDERS, ...(layer.settings.skills?.paths ?? [])]),
    findPlugins(files, layer.settings.plugin ?? [], options.operator?.settings.plugin?.length ?? 0),
  ]);
  const instructionsFor = nestedInstructions(files, instructions);
  const { privateRepositories, ...ofLeave } = readLeave(options, own);
  const warnings = [
    ...layer.warnings,
    ...ofLeave.warnings,
    ...ofInstructions.warnings,
    ...ofSkills.warnings,
    ...ofPlugins.warnings,
  ];
  const unsaid = warnings.splice(LIMITS.warnings);
  if (unsaid.length > 0)
    warnings.push(`There are ${unsaid.length} more warnings, which countersign config check lists.`);
  return {
    config: {
      ...withDefaults(layer),
      fallbackImage: imageOf(typeof layer.settings.image === "string" ? layer : (options.operator ?? layer)),
      privateRepositories,
      instructions,
      instructionsFor,
      skills,
      plugins,
      commands: commandsOf(layer, skills),
    },
    warnings,
    notes: [...unsaid, ...layer.notes],
  };
}

/** The key is no error in a repository's file, because the owner's file is also that of the repository it is in. */
function readLeave(
  { operator, owner }: LoadOptions,
  own: Layer,
): Pick<Config, "privateRepositories"> & { warnings: string[] } {
  const [operators = [], owners = [], owns] = [operator, owner, own].map(
    (layer) => layer?.settings.private_repositories ?? undefined,
  );
  const warnings: string[] = [];
  if (owns && !isDeepStrictEqual(owns, owners)) {
    warnings.push("`private_repositories` counts only in the operator's file or the owner's. Move it there.");
  }
  if (owners.some(({ token }) => token)) {
    warnings.push(
      "A `token` under `private_repositories` counts only in the operator's file. Remove it, and revoke it.",
    );
  }
  return { privateRepositories: [...operators, ...owners.map(({ token: _, ...entry }) => entry)], warnings };
}

/** The rules of all the layers before `.github/agent.yml`. Throws a `ConfigError` if any layer cannot be read. */
export async function inheritedRules(options: LoadOptions): Promise<Rule[]> {
  return settleSwitches((await readLayers(options)).inherited.rules);
}

export interface OperatorOptions {
  readonly file?: SourceFile;
  readonly model?: string;
  readonly image?: string;
  /** The whole environment, which the operator's own file may read. */
  readonly env?: Sources["variables"];
  /** For `{file:…}`. */
  readonly read?: Sources["file"];
}

/** The operator's file, under the values of `COUNTERSIGN_MODEL` and `COUNTERSIGN_IMAGE`. Throws a `ConfigError`. */
export function parseOperator({ file, model, image, env = {}, read = () => undefined }: OperatorOptions): Layer {
  const fixes = { env: "Set it, or remove the reference.", file: "Check the path, which is relative to this file." };
  const layers: Layer[] = [];
  if (file) {
    const written = parseYaml(file);
    const { root, secrets, unset } = expand(file.path, written, { variables: env, file: read, fixes });
    if (unset.length > 0) throw new ConfigError(unset);
    const layer = layerFromTree(file.path, root, "operator");
    const { mcp, registries, private_repositories: leave, search, providers, env: listed } = layer.settings;
    const credentials = [
      ...mcpSecrets(mcp),
      ...endpointSecrets(providers),
      ...[...(registries ?? []), ...(leave ?? [])].flatMap(({ token }) => token ?? []),
    ];
    const sent = Object.values(search?.headers ?? {}).flatMap((value) => value.split(" "));
    const variables = sharedVariables(listed ?? [], env, [...credentials, ...sent]);
    const shared = Object.keys(variables);
    const leaks = [...sandboxedSecrets(file.path, written, shared), ...leakedReferences(file.path, written, shared)];
    if (leaks.length > 0) throw new ConfigError(leaks);
    layers.push({ ...layer, secrets: [...secrets, ...credentials], variables });
  }
  return joinLayers([
    ...layers,
    layerFromValue("COUNTERSIGN_MODEL", "model", model),
    layerFromValue("COUNTERSIGN_IMAGE", "image", image),
  ]);
}

/** The owner's file. It stands alone: `{file:…}` reaches nothing from it. Throws a `ConfigError`. */
export function parseOwner(file: SourceFile, { variables }: Layer): Promise<Layer> {
  return strictLayer(file, { read: async () => undefined }, variables, "owner");
}

/** What a repository with no configuration would run with, for checks at start-up. */
export function operatorDefaults(operator: Layer): { model?: string; image: string } {
  return { model: operator.settings.model ?? undefined, image: imageOf(operator) };
}

async function readLayers({ operator, owner, files }: LoadOptions): Promise<{ inherited: Layer; own: Layer }> {
  const above = [operator, owner].flatMap((layer) => layer ?? []);
  const variables = operator?.variables ?? {};
  const parts = [
    opencodeLayers(files, variables),
    markdownLayer(files, ".opencode"),
    repositoryLayer(files, variables),
    markdownLayer(files, ".github/agent"),
  ];
  const failures = (await Promise.allSettled(parts)).flatMap((part) =>
    part.status === "rejected" ? [part.reason] : [],
  );
  if (failures.length > 0) {
    throw (
      failures.find((error) => !(error instanceof ConfigError)) ??
      new ConfigError(failures.flatMap((error) => error.problems))
    );
  }
  const layers = await Promise.all(parts);
  const [laptop, own] = [joinLayers(layers.slice(0, 2)), joinLayers(layers.slice(2))];
  const asks = joinLayers([...above, own]).settings.opencode?.asks;
  return { inherited: joinLayers([...above, asks === "ignore" ? withoutAsks(laptop) : laptop]), own };
}

function withoutAsks(layer: Layer): Layer {
  const keep = <Kept extends Rule>(rules: readonly Kept[]): Kept[] => rules.filter(({ action }) => action !== "ask");
  const agents = layer.agents.map((agent) => ({ ...agent, permission: keep(agent.permission) }));
  return { ...layer, rules: keep(layer.rules), agents };
}

async function opencodeLayers(files: Files, variables: Layer["variables"]): Promise<Layer> {
  const layers = (await existing(files, OPENCODE_FILES)).map(async (file) =>
    (await import("./laptop/opencode.ts")).opencodeLayer(file, files, variables),
  );
  return joinLayers(await Promise.all(layers));
}

/** `.github/agent.yml` alone. Throws a `ConfigError`. */
export async function repositoryLayer(files: Pick<Files, "read">, variables: Layer["variables"]): Promise<Layer> {
  const [file, rival] = await existing(files, REPOSITORY_FILES);
  if (!file) return joinLayers([]);
  if (!rival) return strictLayer(file, files, variables, "repository");
  const message = `${file.path} exists too. Move these settings there, and delete this file.`;
  throw new ConfigError([{ file: rival.path, line: 1, message }]);
}

async function strictLayer(
  file: SourceFile,
  files: Pick<Files, "read">,
  variables: Layer["variables"],
  whose: "owner" | "repository",
): Promise<Layer> {
  const written = parseYaml(file);
  const { fixes, ...sources } = await repositorySources(file.path, written, files, variables);
  const fileFix = whose === "owner" ? "Write its text out here." : fixes.file;
  const { root, unset } = expand(file.path, written, { ...sources, fixes: { ...fixes, file: fileFix } });
  if (unset.length > 0) throw new ConfigError(unset);
  return layerFromTree(file.path, root, whose);
}

async function existing(files: Pick<Files, "read">, paths: readonly string[]): Promise<SourceFile[]> {
  const read = await Promise.all(paths.map(async (path) => ({ path, bytes: await files.read(path) })));
  return read.filter((found): found is SourceFile => found.bytes !== undefined);
}
