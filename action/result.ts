import { randomUUID } from "node:crypto";
import { appendFile } from "node:fs/promises";
import { MAX_BODY } from "../src/github/api/connection.ts";
import { fenced, plain, truncate } from "../src/github/text/markdown.ts";
import type { Outcome } from "../src/session/events.ts";

const OUTPUTS = ["outcome", "summary", "commit", "pull-request", "transcript", "cost", "json", "cache-key"] as const;

export type Outputs = Partial<Record<(typeof OUTPUTS)[number], string>> & {
  readonly outcome: Outcome["kind"] | "parked" | "skipped";
  readonly summary: string;
};

/** What a step leaves behind, with secrets already masked. */
export interface Result {
  readonly outputs: Outputs;
  /** For the job summary, in Markdown, oldest first. */
  readonly receipts: readonly string[];
  /** Why the step fails. */
  readonly problem?: string;
}

/** GitHub drops a summary over 1 MiB. This many comments fit, at three bytes a character. */
const MAX_RECEIPTS = 5;

export function skipped(reason: string): Result {
  return { outputs: { outcome: "skipped", summary: reason }, receipts: [`**Skipped.** ${plain(reason)}`] };
}

/** For a job that ended before its work did. */
export function failure(reason: string, signal: AbortSignal): Result {
  const problem = signal.aborted ? "The job was cancelled. The thread's next job takes up what is left." : reason;
  return {
    outputs: { outcome: signal.aborted ? "cancelled" : "failed", summary: problem },
    receipts: [signal.aborted ? `⏹️ ${problem}` : `❌ **Failed.**\n\n${fenced(problem, "text")}`],
    problem,
  };
}

export async function publish({ outputs, receipts }: Result, env: NodeJS.ProcessEnv): Promise<void> {
  // A value ends at a line equal to its delimiter, so one that the model could guess would let it set other outputs.
  const end = randomUUID();
  const assignments = OUTPUTS.map((name) => `${name}<<${end}\n${outputs[name] ?? ""}\n${end}\n`);
  if (env.GITHUB_OUTPUT) await appendFile(env.GITHUB_OUTPUT, assignments.join(""));

  const shown = receipts.slice(-MAX_RECEIPTS).map((receipt) => truncate(receipt, MAX_BODY));
  if (receipts.length > shown.length) shown.unshift("The receipts of this job's earlier runs are in the thread.");
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, `${shown.join("\n\n---\n\n")}\n`);
}
