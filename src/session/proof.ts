import type { Run } from "./run.ts";

export type ProofEvent =
  /**
   * What the released change makes of the commit that the run started from. Written only where `verify` is set.
   * `tree` is absent when the change does not apply there.
   */
  | { readonly type: "tree.proposed"; readonly tree?: string }
  | ({ readonly type: "tree.verified" } & Verification)
  /** The trees that a passing one is compared with: the old code without the change's tests, and with them. */
  | { readonly type: "tree.contrasted"; readonly tree: string; readonly old: string; readonly withTests: string }
  /** The message that follows gives the model this tree's failure. */
  | { readonly type: "repair.requested"; readonly tree: string };

/** One tree's time in a fresh sandbox. The commands end with the first that failed. */
export interface Verification {
  readonly tree: string;
  readonly checks: readonly Check[];
}

export interface Check {
  /** Only older journals have `reinstall`, which is a second `setup`. */
  readonly phase: "setup" | "reinstall" | "start" | "verify";
  readonly command: string;
  /** `null` when it was killed. */
  readonly exitCode: number | null;
  readonly timedOut?: true;
  /** The end of it. */
  readonly output: string;
  readonly ms: number;
  /** Set when a `setup` command did not run: its files came from the cache, which has them from this commit. */
  readonly cached?: string;
}

/** What is known of the change that a run publishes. */
export type Proof =
  { readonly kind: "unverified"; readonly why: "unconfigured" | "conflict" | "unfinished" } | Verified;

export interface Verified extends Verification {
  /** `superseded` passed, but another tree was pushed. */
  readonly kind: "passed" | "failed" | "superseded";
  readonly failure?: Check;
  /** The tree of the pushed commit, where it is not `tree`. */
  readonly pushedTree?: string;
  readonly contrast?: { readonly old: Verification; readonly withTests: Verification };
  readonly repairs: number;
}

export function proofOf(run: Run): Proof {
  const proposed = run.all("tree.proposed").at(-1);
  if (!proposed?.tree) return { kind: "unverified", why: proposed ? "conflict" : "unconfigured" };
  const verification = verificationOf(run, proposed.tree);
  if (!verification) return { kind: "unverified", why: "unfinished" };

  const { tree, checks } = verification;
  const failure = failureOf(verification);
  const pushedTree = run.pushed && run.pushed.tree !== tree ? run.pushed.tree : undefined;
  const trees = run.all("tree.contrasted").findLast((event) => event.tree === tree);
  const [old, withTests] = [trees?.old, trees?.withTests].map((each) => verificationOf(run, each));
  return {
    kind: failure ? "failed" : pushedTree ? "superseded" : "passed",
    tree,
    checks,
    failure,
    pushedTree,
    contrast: old && withTests && { old, withTests },
    repairs: run.all("repair.requested").length,
  };
}

/** The check that failed on a change that was pushed, or kept as a patch. */
export function deliveredFailure(run: Run): Check | undefined {
  const proof = proofOf(run);
  return (run.pushed ?? run.patch) && proof.kind === "failed" ? proof.failure : undefined;
}

export function verificationOf(run: Run, tree: string | undefined): Verification | undefined {
  return run.all("tree.verified").find((event) => event.tree === tree);
}

export function failureOf({ checks }: Pick<Verification, "checks">): Check | undefined {
  return checks.find(hasFailed);
}

/** A command may catch the signal that ends its time, and exit with 0. */
export function hasFailed({ exitCode, timedOut }: Pick<Check, "exitCode" | "timedOut">): boolean {
  return exitCode !== 0 || timedOut === true;
}

/** Completes a sentence that begins with the command. */
export function describeEnding({
  exitCode,
  timedOut,
  phase,
}: Pick<Check, "exitCode" | "timedOut"> & Partial<Check>): string {
  const ending = timedOut ? "ran out of time" : exitCode === null ? "was killed" : `exited with ${exitCode}`;
  return phase === "verify" ? ending : `${ending} during setup`;
}
