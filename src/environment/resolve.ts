import type { Config, Files } from "../config/config.ts";
import { DEFAULT_RECIPE, RECIPE_KEYS, type Recipe } from "../config/schema/environment.ts";
import type { Environment, Inference } from "./environment.ts";
import { infer } from "./infer.ts";

const NOTHING: Inference = { parts: {}, skipped: [], notes: [] };

/** What the configuration sets and, for the rest, what the repository's files say. Give it the default branch. */
export async function resolveEnvironment(config: Config, files: Files): Promise<Environment> {
  const given = RECIPE_KEYS.filter((key) => config.sources[key]).map((key) => [key, config[key]]);
  return combine(config, await infer(files, Object.fromEntries(given)));
}

/** What the configuration sets, with nothing inferred and no commands. It is for work on a person's own checkout. */
export function configuredEnvironment(config: Config): Environment {
  return { ...combine(config, NOTHING), setup: [], start: [] };
}

/** An image and its limits, for a run that builds and tests nothing. */
export function bareEnvironment({ fallbackImage, resources, sources }: Config): Environment {
  return combine({ ...DEFAULT_RECIPE, image: fallbackImage, resources, sources: { image: sources.image } }, NOTHING);
}

function combine(config: Recipe & Pick<Config, "sources">, { parts, skipped, notes }: Inference): Environment {
  const inferred = RECIPE_KEYS.filter((key) => !config.sources[key]);
  const all = RECIPE_KEYS.map((key) => {
    const found = inferred.includes(key) ? parts[key] : undefined;
    return { key, ...(found ?? { value: config[key], source: config.sources[key] ?? "default" }) };
  });
  const recipe = Object.fromEntries(all.map(({ key, value }) => [key, value])) as unknown as Recipe;
  const sources = Object.fromEntries(all.map(({ key, source }) => [key, source])) as Record<keyof Recipe, string>;

  // Inferred commands need the variables that came with them, also where an operator sets others for everyone.
  if (
    config.sources.variables &&
    parts.variables &&
    (["setup", "verify"] as const).some((key) => inferred.includes(key))
  ) {
    sources.variables += `, over ${parts.variables.source}`;
    return {
      ...recipe,
      variables: { ...parts.variables.value, ...config.variables },
      sources,
      inferred,
      skipped,
      notes,
    };
  }
  return { ...recipe, sources, inferred, skipped, notes };
}
