import type { Config, Files } from "./config.ts";
import { loadInstructions, nestedInstructions } from "./instructions.ts";
import { joinLayers, type Layer, layerFromFile, layerFromValue } from "./layer.ts";
import { ConfigError } from "./problems.ts";
import { withDefaults } from "./resolve.ts";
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
  return {
    config: { ...withDefaults(layer), instructions, instructionsFor: nestedInstructions(files), skills: new Map() },
    warnings: [...layer.warnings, ...warnings],
  };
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
