import type { Comparison, Failure, Subject, TestCounts } from "./comparison.ts";
import type { Run } from "./run.ts";

export type ProofEvent =
  /**
   * The tree that would be published. Written only where there are checks.
   * In older journals `tree` is absent when the change did not apply to the commit that the run started from.
   */
  | { readonly type: "tree.proposed"; readonly tree?: string }
  | ({ readonly type: "tree.verified" } & Verification)
  /** What the results so far say of this tree. Without it, a pass does not verify a change. */
  | ({ readonly type: "tree.compared"; readonly tree: string } & Comparison)
  /** Only in older journals: the old code without the change's tests, and with them. */
  | { readonly type: "tree.contrasted"; readonly tree: string; readonly old: string; readonly withTests: string }
  /** The message that follows gives the model this tree's failure. */
  | { readonly type: "repair.requested"; readonly tree: string };

/** One tree's time in a fresh sandbox. */
export interface Verification {
  readonly tree: string;
  readonly checks: readonly Check[];
  readonly subject?: Subject;
  /** The blob with the whole logs, and the names of the tests. Older journals have none. */
  readonly details?: string;
  /** Set when nothing ran, since an earlier run had checked the same commit. */
  readonly reused?: true;
}

export interface Check {
  /** Only old journals have `reinstall`, which was `setup` again after a manifest had changed. */
  readonly phase: "setup" | "reinstall" | "start" | "verify";
  readonly command: string;
  /** `null` when it was killed. */
  readonly exitCode: number | null;
  readonly timedOut?: true;
  /** Its failing lines and its end. */
  readonly output: string;
  readonly ms: number;
  /** Set when a `setup` command did not run: its files came from the cache, which has them from this commit. */
  readonly cached?: string;
  /** Set when the command's output or reports tell of tests. */
  readonly tests?: TestCounts;
}

/** What is known of the change that a run publishes. */
export type Proof = { readonly kind: "unverified"; readonly why: "unconfigured" | "conflict" | "unfinished" } | Checked;

export interface Checked extends Pick<Verification, "tree" | "checks"> {
  readonly kind: /** The only kind that is called verified. */
    | "passed"
    /** The change answers for a failure. */
    | "failed"
    /** It removes or skips a test of the base, or passes only by altering tests or their settings. */
    | "altered"
    /** All that fails, fails on the base too. */
    | "failed-already"
    /** The checks ran no test. */
    | "untested"
    /** It passed, but another tree was pushed. */
    | "superseded"
    /** It passed, in an older journal: by its own tests, and perhaps on the old code's build. */
    | "uncompared";
  /** Set when the kind is `failed`. */
  readonly failure?: Failure;
  readonly comparison?: Comparison;
  /** The tree of the pushed commit, where it is not `tree`. */
  readonly pushedTree?: string;
  readonly repairs: number;
}

export function proofOf(run: Run): Proof {
  const proposed = run.all("tree.proposed").at(-1);
  if (!proposed?.tree) return { kind: "unverified", why: proposed ? "conflict" : "unconfigured" };
  const verification = verificationOf(run, proposed.tree);
  const comparison = comparisonOf(run, proposed.tree);
  // Until the base has been checked, not even a failure is known to be the change's.
  if (!verification || (verification.details && !comparison)) return { kind: "unverified", why: "unfinished" };

  const { tree, checks } = verification;
  const failure = comparison ? comparison.blamed : failureOf(verification);
  const pushedTree = run.pushed && run.pushed.tree !== tree ? run.pushed.tree : undefined;
  const kind = failure ? "failed" : (objectionOf(comparison) ?? (pushedTree ? "superseded" : undefined));
  return {
    kind: kind ?? (comparison ? "passed" : "uncompared"),
    tree,
    checks,
    failure,
    comparison,
    pushedTree,
    repairs: run.all("repair.requested").length,
  };
}

function objectionOf(comparison: Comparison | undefined): Checked["kind"] | undefined {
  if (comparison?.altered ?? comparison?.lost) return "altered";
  if (comparison?.inherited) return "failed-already";
  return comparison?.untested ? "untested" : undefined;
}

/** Whether a pull request with this change is not ready for review. */
export function needsDraft(proof: Proof): boolean {
  return proof.kind === "failed" || (proof.kind === "altered" && proof.comparison?.lost !== undefined);
}

/** That of the check run. There is none where nothing was checked. */
export function conclusionOf(proof: Proof): "success" | "failure" | "neutral" | undefined {
  if (proof.kind === "unverified") return undefined;
  return proof.kind === "passed" ? "success" : proof.kind === "failed" ? "failure" : "neutral";
}

/** The proof in a few words, as plain text without a full stop. It may hold a branch's name. */
export function proofHeadline(proof: Proof): string {
  switch (proof.kind) {
    case "passed":
      return "Verified";
    case "failed":
      return "The checks failed";
    case "altered":
      return proof.comparison?.lost
        ? "Not verified: this change removes or skips tests"
        : "Not verified: this change passes only by altering the tests or their settings";
    case "failed-already":
      return `Not verified: ${proof.comparison?.base.branch ?? "the base"} fails too`;
    case "untested":
      return "Not verified: no test ran";
    case "uncompared":
      return "The change's own checks passed";
    case "superseded":
    case "unverified":
      return "Not verified";
  }
}

/** The check that failed on a change that was pushed, or kept as a patch. */
export function deliveredFailure(run: Run): Check | undefined {
  const proof = proofOf(run);
  return (run.pushed ?? run.patch) && proof.kind === "failed" ? proof.failure : undefined;
}

export function verificationOf(run: Run, tree: string): Verification | undefined {
  return run.all("tree.verified").findLast((event) => event.tree === tree);
}

export function comparisonOf(run: Run, tree: string): Comparison | undefined {
  return run.all("tree.compared").findLast((event) => event.tree === tree);
}

export function failureOf({ checks }: Pick<Verification, "checks">): Check | undefined {
  return checks.find(hasFailed);
}

export function hasFailed({ exitCode, timedOut, tests }: Pick<Check, "exitCode" | "timedOut" | "tests">): boolean {
  // A command may catch the signal that ends its time, or lose its runner's exit code in a pipe.
  return exitCode !== 0 || timedOut === true || (tests?.failed ?? 0) > 0;
}

/** Completes a sentence that begins with the command. */
export function describeEnding(check: Pick<Check, "exitCode" | "timedOut"> & Partial<Check>): string {
  const { exitCode, timedOut, phase, tests } = check;
  const exit =
    exitCode === 0 && tests?.failed ? "reported failing tests, and exited with 0" : `exited with ${exitCode}`;
  const ending = timedOut ? "ran out of time" : exitCode === null ? "was killed" : exit;
  return phase === "verify" ? ending : `${ending} during setup`;
}
