import type { Recipe } from "../config/schema/environment.ts";

/** Where a repository is built and tested: what the configuration sets, and for the rest what its own files say. */
export interface Environment extends Recipe {
  /** For each part, the file or setting that it comes from, such as `.github/workflows/ci.yml:12`, or `default`. */
  readonly sources: Readonly<Record<keyof Recipe, string>>;
  /** The parts that no layer of configuration sets. One that cannot be had costs a note, and not the run. */
  readonly inferred: readonly (keyof Recipe)[];
  readonly skipped: readonly Skipped[];
  /** What a receipt should mention, such as a workflow that could not be understood. */
  readonly notes: readonly string[];
  /** Set when the model wrote it. Its `setup` then has no wider network, and fills no cache. */
  readonly proposed?: true;
}

/** Something in the repository's files that was left out of the environment. */
export interface Skipped {
  readonly what: string;
  readonly source: string;
  readonly why: string;
}

/** What a repository's own files say. A part that they say nothing of is absent. */
export interface Inference {
  readonly parts: { readonly [Key in keyof Recipe]?: { readonly value: Recipe[Key]; readonly source: string } };
  readonly skipped: readonly Skipped[];
  readonly notes: readonly string[];
}
