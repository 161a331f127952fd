// What running the checks on several trees showed of a change. All of it is the worker's own finding.
import type { Check } from "./proof.ts";

export interface TestCounts {
  readonly passed: number;
  readonly failed: number;
  readonly skipped: number;
}

/** Which tree the checks ran on. Beside the change and its base, they are mixtures of the two. */
export type Subject = "change" | "base" | "old-tests" | "old-settings" | "new-tests";

/** The first of some names, which may be thousands. */
export interface Names {
  readonly first: readonly string[];
  readonly count: number;
}

/** A check that failed. Its `output` has the lines that matter to the finding. */
export interface Failure extends Check {
  readonly failures?: Names;
}

export interface Comparison {
  /** What the change is measured against. `branch` is absent where the commit is no branch's. */
  readonly base: { readonly commit: string; readonly branch?: string };
  /** The base's tests, where its checks ran and tell of them. */
  readonly before?: TestCounts;
  /** What fails now and did not on the base, or did and is what the `requested` work was about. */
  readonly blamed?: Failure & { readonly requested?: true };
  /** What fails on the base too. */
  readonly inherited?: Failure;
  /** What fails on the new code once these files' tests and settings are as the base has them. */
  readonly altered?: { readonly files: Names; readonly failure: Failure };
  /** Tests of the base that no longer run. There are fewer names than tests where the runner only counts. */
  readonly lost?: { readonly files: Names; readonly tests: Names };
  /** The command that is a test run, where no test ran. */
  readonly untested?: string;
  /** The files with scripts or runner settings that the change edits. */
  readonly settings?: Names;
  /** How the change's tests do on the old code. */
  readonly newTests?: { readonly result: "fail" | "pass" | "unknown"; readonly failures?: Names };
}
