import type { Outcome } from "../../session/events.ts";
import type { Run } from "../../session/run.ts";
import { abridge } from "../../session/shorten.ts";
import { code, fenced, plain, prose } from "../text/markdown.ts";
import { count, figure } from "./phrases.ts";
import { footer, type KeptTranscript } from "./receipt.ts";

const MAX_SUMMARY_CHARS = 1_200;
const MAX_NAME_CHARS = 80;
const MAX_NAMES = 10;
/** Each size, and the number of changed lines at which the next begins. */
const SIZES = Object.entries({ XS: 10, S: 100, M: 500, L: 1_000 });

/** Generated files, lockfiles among them, count only in `generated`. */
export type Size = {
  readonly files: number;
  readonly additions: number;
  readonly deletions: number;
  readonly binary: number;
  readonly renamed: number;
  readonly generated: number;
  /** The files whose changes the model was given only in part, or not at all. */
  readonly unread: number;
};

export type Reviewers = { readonly owners: string[]; readonly authors: string[] };

/** The result of a triage run. An issue has no `size` or `reviewers`. */
export type Findings = {
  readonly head: string;
  readonly summary: string;
  readonly risk: "low" | "medium" | "high";
  readonly labels: string[];
  /** The labels that the model wanted and may not apply, which are only suggested. */
  readonly refused: string[];
  readonly missingTests: boolean;
  readonly missingDescription: boolean;
  readonly duplicates: number[];
  readonly size?: Size;
  readonly reviewers?: Reviewers;
};

export function findingsOf({ ended }: Run): Findings | undefined {
  return ended?.outcome.kind === "finished" ? (ended.outcome.result as Findings | undefined) : undefined;
}

/** A triage's result and its receipt in one. It mentions nobody and closes nothing. */
export function renderTriage(run: Run, transcript: KeptTranscript): string {
  if (!run.ended) return "⏳ **Triaging.** Reply `/agent stop` to stop me.";
  const findings = findingsOf(run);
  const notes = run.all("notice").map(({ text }) => `- ${plain(text.slice(0, MAX_SUMMARY_CHARS))}`);
  return [
    findings ? renderFindings(findings) : `${ending(run.ended.outcome)}\n\nReply \`/agent triage\` to try again.`,
    ...(notes.length > 0 ? ["**Notes**", notes.slice(0, MAX_NAMES).join("\n")] : []),
    footer(run, transcript),
  ].join("\n\n");
}

export function renderFindings(findings: Findings): string {
  const { head, summary, risk, size, labels, refused, duplicates, reviewers } = findings;
  const missing = [findings.missingTests && "tests", findings.missingDescription && "description"];
  const facts = {
    Risk: risk,
    Size: size && describeSize(size),
    "Left out": size && leftOut(size),
    Labels: names(labels),
    "Suggested labels": names(refused),
    Missing: missing.filter(Boolean).join(", "),
    "Likely duplicates": duplicates.map((number) => `#${number}`).join(", "),
    "Suggested reviewers": reviewers && suggest(reviewers),
  };
  const lines = Object.entries(facts).filter(([, value]) => value);
  return [
    size ? `**Triage** of ${code(head.slice(0, 7))}` : "**Triage**",
    // As one paragraph it cannot pose as the list of facts.
    prose(abridge(summary.replace(/\s+/g, " "), MAX_SUMMARY_CHARS))
      .split("\n")
      .map((line) => `> ${line}`)
      .join("\n"),
    lines.map(([name, value]) => `- **${name}:** ${value}`).join("\n"),
  ].join("\n\n");
}

function ending(outcome: Outcome): string {
  if (outcome.kind === "cancelled") return `⏹️ **Triage was stopped** by ${plain(outcome.by)}.`;
  if (outcome.kind === "out-of-budget") return `⚠️ **Triage ran out of budget**, at ${outcome.limit}.`;
  if (outcome.kind === "finished") return `**Triage was skipped.** ${plain(outcome.summary)}`;
  return `❌ **Triage failed.**\n\n${fenced(abridge(outcome.reason, MAX_SUMMARY_CHARS), "text")}`;
}

function describeSize({ files, additions, deletions, renamed, generated }: Size): string {
  if (files === 0) return generated > 0 ? "only generated files changed" : "no files changed";
  const name = SIZES.find(([, next]) => additions + deletions < next)?.[0] ?? "XL";
  const moved = renamed > 0 ? `, ${figure(renamed)} renamed` : "";
  return `${name} (+${figure(additions)} −${figure(deletions)} in ${count(files, "file")}${moved})`;
}

function leftOut({ generated, binary, unread }: Size): string {
  const parts = [
    generated > 0 && count(generated, "generated file"),
    binary > 0 && count(binary, "binary file"),
    unread > 0 && `some or all of ${count(unread, "file")}, for size`,
  ];
  return parts.filter(Boolean).join("; ");
}

function suggest({ owners, authors }: Reviewers): string {
  const sources = Object.entries({ CODEOWNERS: owners, history: authors }).filter(([, logins]) => logins.length > 0);
  return sources.map(([source, logins]) => `${names(logins)} (${source})`).join("; ");
}

/** As code, in which a login notifies nobody. */
function names(all: readonly string[]): string {
  const shown = all.slice(0, MAX_NAMES).map((name) => code(abridge(name, MAX_NAME_CHARS), { cell: false }));
  return shown.join(", ") + (all.length > MAX_NAMES ? ` and ${all.length - MAX_NAMES} more` : "");
}
