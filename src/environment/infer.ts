// Works out how a repository is built and tested from its own files. It runs nothing.
import type { Files } from "../config/config.ts";
import type { Recipe } from "../config/schema/environment.ts";
import type { Inference } from "./environment.ts";
import { partsOf } from "./infer/parts.ts";
import { Repository } from "./infer/repository.ts";
import { readSources } from "./infer/sources.ts";

/** `given` has the parts that the configuration sets. What is inferred is made to fit them. */
export async function infer(files: Files, given: Partial<Recipe> = {}): Promise<Inference> {
  try {
    const repository = await Repository.open(files);
    const sources = await readSources(repository);
    const parts = partsOf(repository, sources, given);
    const skipped = [...sources.plans.flatMap((plan) => plan.skipped), ...repository.skipped];
    return {
      parts,
      skipped: [...new Map(skipped.map((entry) => [JSON.stringify(entry), entry])).values()],
      notes: [...repository.notes],
    };
  } catch (error) {
    return {
      parts: {},
      skipped: [],
      notes: [`Nothing could be inferred from the repository's files: ${(error as Error).message}`],
    };
  }
}
