// How a run stands. Every place that shows a run takes this from here, so that all of them say the same.
import type { Outcome } from "./events.ts";
import { conclusionOf, deliveredFailure, describeEnding, proofHeadline, proofOf } from "./proof.ts";
import type { Run } from "./run.ts";

/** What a program branches on. */
export type RunStatus = "working" | "waiting" | Outcome["kind"];

interface Meaning {
  readonly label: string;
  readonly status: RunStatus;
  readonly tone: "good" | "warn" | "bad" | "quiet" | "busy";
}

export const VERDICTS = {
  working: { label: "Working", status: "working", tone: "busy" },
  waiting: { label: "Waiting", status: "waiting", tone: "warn" },
  done: { label: "Done", status: "finished", tone: "good" },
  "not-verified": { label: "Done, but not verified", status: "finished", tone: "warn" },
  partial: { label: "Partly done", status: "finished", tone: "warn" },
  answered: { label: "Answered", status: "finished", tone: "good" },
  patch: { label: "Finished, but not pushed", status: "finished", tone: "warn" },
  reviewed: { label: "Reviewed", status: "finished", tone: "good" },
  "not-posted": { label: "The review was not posted", status: "finished", tone: "warn" },
  finished: { label: "Finished", status: "finished", tone: "good" },
  skipped: { label: "Skipped", status: "finished", tone: "quiet" },
  blocked: { label: "Blocked", status: "failed", tone: "bad" },
  "checks-failed": { label: "The checks failed", status: "failed", tone: "bad" },
  "not-pushed": { label: "The change was not pushed", status: "failed", tone: "bad" },
  failed: { label: "Failed", status: "failed", tone: "bad" },
  cancelled: { label: "Stopped", status: "cancelled", tone: "quiet" },
  "out-of-budget": { label: "Out of budget", status: "out-of-budget", tone: "warn" },
} as const satisfies Record<string, Meaning>;

export type VerdictKind = keyof typeof VERDICTS;

export interface Verdict extends Meaning {
  readonly kind: VerdictKind;
  /** Why it is no better, as plain text. */
  readonly reason?: string;
  /** What the model reported, as Markdown. */
  readonly report?: string;
}

/** Why a change was kept as a patch, where there was nothing left to push. */
export const ALREADY_THERE = "The branch already has this change.";

const UNREPORTED = "The agent stopped without saying whether it had finished.";

/** A run is at work until it is closed, since what becomes of its change is part of the verdict. */
export function verdictOf(run: Run): Verdict {
  if (run.closed) return finalVerdict(run);
  return verdict(run.pendingAsks.length > 0 ? "waiting" : "working");
}

/** What `verdictOf` will say once the run is closed, for the receipt and whatever else is written just before. */
export function finalVerdict(run: Run): Verdict {
  const outcome = run.ended?.outcome;
  switch (outcome?.kind) {
    case undefined:
      return verdict("failed", "The run has not ended.");
    case "failed":
      return verdict("failed", outcome.reason);
    case "cancelled":
      return verdict("cancelled", `Stopped by ${outcome.by}.`);
    case "out-of-budget":
      return verdict("out-of-budget", `The run reached its limit of ${outcome.limit}.`);
    case "finished": {
      const title = isForPushing(outcome) && outcome.title;
      return { ...judge(run, outcome), report: [title, outcome.summary].filter(Boolean).join("\n\n") };
    }
  }
}

/** Whether the agent offers its changes. Those of any other ending are only kept. */
export function isForPushing(outcome: Outcome): boolean {
  return outcome.kind === "finished" && outcome.status !== "blocked" && outcome.status !== "answered";
}

/** As the Action's `outcome`, the metrics and the log have it. */
export function outcomeOf({ kind, status }: Verdict): RunStatus | "skipped" {
  return kind === "skipped" ? kind : status;
}

/** The agent's report or, where that is not the whole truth, why the run ended as it did. */
export function explain({ status, reason, report }: Verdict): string {
  return (status === "finished" ? report : (reason ?? report)) ?? "";
}

/** The verdict and its reason, as one line of plain text. */
export function describeVerdict({ label, reason }: Verdict): string {
  const line = reason?.startsWith(label) ? reason : `${label}. ${reason ?? ""}`;
  return line.replace(/\s+/g, " ").trimEnd();
}

function judge(run: Run, outcome: Extract<Outcome, { kind: "finished" }>): Verdict {
  if (outcome.skipped) return verdict("skipped");
  if (outcome.status === "blocked" || outcome.status === "answered") return verdict(outcome.status);
  if (run.all("review.posted").length > 0) return verdict("reviewed");
  const [dropped] = run.all("review.dropped");
  if (dropped || (run.task?.intent === "review" && outcome.result)) return verdict("not-posted", dropped?.reason);
  const failure = deliveredFailure(run);
  if (failure) return verdict("checks-failed", `The checks failed: ${failure.command} ${describeEnding(failure)}.`);
  // A local run has nothing to deliver, and neither has one without checkpoints, such as a triage.
  if (!run.start || (!outcome.status && run.checkpoints.length === 0)) return verdict("finished");

  if (!run.pushed && (run.patch || run.change || run.withholds)) {
    const hadNowhereToGo = run.patch && (run.start.fork || run.patch.reason === ALREADY_THERE);
    if (!hadNowhereToGo) return verdict("not-pushed", run.patch?.reason);
    if (outcome.status !== "partial") return verdict("patch", run.patch?.reason);
  }
  if (outcome.status === "partial") return verdict("partial", outcome.unreported && UNREPORTED);
  const proof = proofOf(run);
  return run.pushed && conclusionOf(proof) === "neutral"
    ? verdict("not-verified", `${proofHeadline(proof)}.`)
    : verdict("done");
}

function verdict(kind: VerdictKind, reason?: string): Verdict {
  return { kind, ...VERDICTS[kind], reason };
}

export interface Cost {
  /** In US dollars, over the calls whose price is known. */
  readonly cost: number;
  /** Whether the price of any call is unknown. */
  readonly unpriced: boolean;
}

/** `$0.12`, `at least $0.12` or `unknown`. */
export function describeCost({ cost, unpriced }: Cost): string {
  if (unpriced && cost === 0) return "unknown";
  return `${unpriced ? "at least " : ""}$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}

/** For a line of figures that has no heading to say what is unknown. */
export function describeCostAlone(cost: Cost): string {
  return describeCost(cost).replace("unknown", "cost unknown");
}
