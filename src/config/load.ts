import ms from "ms";
import type { Budget, Config, Files } from "./config.ts";
import { loadInstructions } from "./instructions.ts";
import { joinLayers, type Layer, layerFromFile, layerFromValue } from "./layer.ts";
import { ConfigError } from "./problems.ts";
import { DEFAULTS } from "./schema.ts";
import type { SourceFile } from "./yaml.ts";

export type { Layer } from "./layer.ts";
export { ConfigError } from "./problems.ts";
export { DEFAULT_IMAGE } from "./schema.ts";

export const REPOSITORY_FILES = [".github/agent.yml", ".github/agent.yaml"] as const;

export interface LoadOptions {
  readonly operator?: Layer;
  /** The default branch, or a local checkout. Never the change under work, whose author could loosen the rules. */
  readonly files: Files;
  readonly overrides?: { readonly model?: string; readonly image?: string };
}

/** Resolves every layer, later over earlier. Throws a `ConfigError` if one cannot be read. */
export async function loadConfig(options: LoadOptions): Promise<{ config: Config; warnings: string[] }> {
  const { operator, files, overrides } = options;
  const [repository, { instructions, warnings }] = await Promise.all([
    repositoryLayers(files),
    loadInstructions(files),
  ]);
  const layer = joinLayers([
    ...(operator ? [operator] : []),
    ...repository,
    layerFromValue("The model option", "model", overrides?.model),
    layerFromValue("The image option", "image", overrides?.image),
  ]);
  return { config: { ...withDefaults(layer), instructions }, warnings: [...layer.warnings, ...warnings] };
}

/** The operator's file, under the values of `COUNTERSIGN_MODEL` and `COUNTERSIGN_IMAGE`. Throws a `ConfigError`. */
export function parseOperator({ file, model, image }: { file?: SourceFile; model?: string; image?: string }): Layer {
  return joinLayers([
    ...(file ? [layerFromFile(file, "operator")] : []),
    layerFromValue("COUNTERSIGN_MODEL", "model", model),
    layerFromValue("COUNTERSIGN_IMAGE", "image", image),
  ]);
}

/** What a repository with no configuration would run with, for checks at start-up. */
export function operatorDefaults(operator: Layer): { model?: string; image: string } {
  const { model, image } = withDefaults(operator);
  return { model, image };
}

async function repositoryLayers(files: Files): Promise<Layer[]> {
  const read = await Promise.all(
    REPOSITORY_FILES.map(async (path: string) => ({ path, bytes: await files.read(path) })),
  );
  const [file, rival] = read.filter((found): found is SourceFile => found.bytes !== undefined);
  if (!file) return [];
  if (!rival) return [layerFromFile(file, "repository")];
  const message = `${file.path} exists too. Move these settings there, and delete this file.`;
  throw new ConfigError([{ file: rival.path, line: 1, message }]);
}

function withDefaults({ settings, rules, ceiling }: Layer): Omit<Config, "instructions"> {
  const { model, image, setup, budget, approvers, asks, publish, egress, limits, transcript } = settings;
  const caps: Partial<Budget> = Object.fromEntries(
    Object.entries(limits?.budget ?? {}).filter(([, cap]) => cap != null),
  );
  const capped = (key: keyof Budget): number => Math.min(budget?.[key] ?? DEFAULTS.budget[key], caps[key] ?? Infinity);
  return {
    model: model ?? undefined,
    image: image ?? DEFAULTS.image,
    setup: setup ?? DEFAULTS.setup,
    budget: { usd: capped("usd"), steps: capped("steps"), minutes: capped("minutes"), tokens: capped("tokens") },
    permission: rules,
    approvers: approvers ?? DEFAULTS.approvers,
    asks: {
      parkAfterMs: asks?.park_after ?? ms(DEFAULTS.asks.park_after),
      expireAfterMs: asks?.expire_after ?? ms(DEFAULTS.asks.expire_after),
    },
    publish: {
      maxBytes: Math.ceil((publish?.max_mb ?? DEFAULTS.publish.max_mb) * 1024 * 1024),
      maxFiles: publish?.max_files ?? DEFAULTS.publish.max_files,
    },
    egress: { private: egress?.private ?? [] },
    limits: { permission: ceiling, budget: caps },
    transcript: transcript ?? DEFAULTS.transcript,
  };
}
