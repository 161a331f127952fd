import type { Answer } from "../../session/ask.ts";
import type { BaseMerge, EventOf, FileChange } from "../../session/events.ts";
import { type Phase, phaseOf } from "../../session/phase.ts";
import { explainOutline } from "../../session/privacy.ts";
import { proofOf } from "../../session/proof.ts";
import { NO_THREAD } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import { abridge } from "../../session/shorten.ts";
import { isOpen, type Todo, todosOf } from "../../session/todos.ts";
import { describeCostAlone, finalVerdict, isForPushing, type Verdict } from "../../session/verdict.ts";
import { code, fenced, plain, prose } from "../text/markdown.ts";
import type { Repository } from "../types.ts";
import { blocks, count } from "./phrases.ts";
import { renderProof } from "./proof.ts";
import { repairCause } from "./repair.ts";
import { listAsks, nameAsk } from "./replies.ts";
import { failedSetup } from "./setup.ts";

/** These keep a receipt well inside GitHub's limit, so that its facts are never what gets cut. */
const MAX_ROWS = 25;
const MAX_REPORT_CHARS = 25_000;
export const MAX_INLINE_PATCH_BYTES = 15_000;
const MAX_CELL_CHARS = 160;

const PHASES: Readonly<Record<Phase, string>> = {
  preparing: "Preparing the environment",
  setup: "Running setup",
  working: "The agent is working",
  verifying: "Verifying the change",
  publishing: "Publishing",
};

const ICONS: Partial<Record<Verdict["kind" | "tone"], string>> = {
  good: "✅",
  warn: "⚠️",
  bad: "❌",
  answered: "💬",
  blocked: "🛑",
};

/** Either on the transcript branch, or at `path` in the server's data folder. */
export interface KeptTranscript {
  readonly url?: string;
  readonly patchUrl?: string;
  /** Fetches the patch and applies it. */
  readonly patchCommand?: string;
  readonly path?: string;
}

export interface Delivery {
  readonly repository?: Repository;
  readonly transcript: KeptTranscript;
  readonly patch?: Uint8Array;
  /** The YAML that would make this run's `always` answers permanent. */
  readonly rules?: string;
}

export function renderProgress(run: Run): string {
  const recent = run.all("call.finished").slice(-5);
  return blocks(
    run.pendingAsks.length > 0
      ? `⏸️ **Waiting for an answer.**\n\n${listAsks(run.pendingAsks.slice(0, MAX_ROWS))}`
      : `⏳ **Working on it.** ${describePhase(run)} Reply \`/agent stop\` to stop me.`,
    repairCause(run),
    list("Checklist", checklist(run), todoItem),
    recent.length > 0 && "Latest calls:",
    recent.map(({ title }) => `- ${short(title)}`).join("\n"),
    run.totals.steps > 0 && footer(run, {}),
  );
}

function describePhase(run: Run): string {
  const phase = phaseOf(run);
  const command = phase === "setup" && run.all("setup.started").at(-1)?.command;
  return `${PHASES[phase]}${command ? `: ${short(command)}` : ""}.`;
}

/** Everything but the model's own report comes from the journal, so the model cannot misstate it. */
export function renderReceipt(run: Run, delivery: Delivery): string {
  const outcome = run.ended?.outcome ?? { kind: "failed", reason: "The run has not ended." };
  const verdict = finalVerdict(run);
  const offersNothing = outcome.kind === "finished" && !isForPushing(outcome);
  const title = outcome.kind === "finished" && !offersNothing && outcome.title?.trim();
  return blocks(
    headline(run, verdict, delivery.repository),
    repairCause(run),
    (run.pushed ?? (run.patch && !run.withholds && !offersNothing)) && renderProof(proofOf(run)),
    title && `**${plain(abridge(title, MAX_CELL_CHARS))}**`,
    outcome.kind === "finished" && report(outcome.summary),
    outcome.kind === "failed" && fenced(outcome.reason.slice(0, 3_000).trimEnd(), "text"),
    failedSetup(run),
    outcome.kind !== "finished" && report(run.all("run.described").at(-1)?.summary ?? ""),
    delivery.repository && compareLink(run, delivery.repository),
    run.pushed && run.merge && mergedBase(run.merge),
    run.patch && keptPatch(run.patch, delivery),
    (outcome.kind !== "finished" || verdict.kind === "blocked") && howToGoOn(run),
    interruptions(run),
    list("Left undone", checklist(run).filter(isOpen), todoText),
    list("Not published", run.gated?.withheld ?? [], ({ path, reason }) => `${short(path)}: ${plain(reason)}`),
    run.heldBack &&
      "The work is kept: your next request here, or `/agent retry`, starts from it. `/agent reset` discards it.",
    leftBehind(run),
    asks(run),
    delivery.rules && permanentRules(delivery.rules),
    list("Denied", run.all("call.denied"), ({ subject, reason }) => `${short(subject)}: ${plain(reason)}`),
    list("Notes", run.all("notice"), ({ text }) => plain(text)),
    changedFiles(run.pushed?.changes ?? run.patch?.changes ?? []),
    commands(run),
    outlineNote(run),
    footer(run, delivery.transcript),
  );
}

function headline(run: Run, verdict: Verdict, repository: Repository | undefined): string {
  const { kind, label, tone, reason } = verdict;
  const outcome = run.ended?.outcome;
  if (outcome?.kind === "cancelled") return `⏹️ **${label}** by ${plain(outcome.by)}.`;
  const opening = `${ICONS[kind] ?? ICONS[tone] ?? ""} **${label}.**`.trimStart();
  const [review] = run.all("review.posted");
  if (review) return `${opening} [${plain(review.title)}](${review.url}).`;
  // The reasons for the other verdicts have a place of their own below.
  const why =
    ["partial", "not-posted", "out-of-budget"].includes(kind) &&
    reason &&
    plain(reason)
      .replace("\\$", "$")
      .replace(/(?<=[a-z])\\_(?=[a-z])/g, "_");
  const saysFate = outcome?.kind === "finished" && !["not-pushed", "patch", "not-posted", "finished"].includes(kind);
  return [opening, why, saysFate && fateOfChange(run, repository)].filter(Boolean).join(" ");
}

function fateOfChange({ pushed, patch, change, pull }: Run, repository: Repository | undefined): string {
  if (!pushed) return (patch ?? change) ? "Nothing was pushed." : "No files changed.";
  const { commit, branch } = pushed;
  const link = repository ? `[${code(commit.slice(0, 7))}](${repository.url}/commit/${commit})` : commit;
  return `Pushed ${link} to ${code(branch)}${pull ? ` and opened #${pull.number}` : ""}.`;
}

/** `retry` passes over an automatic review, and would repeat whatever a person asked for before it. */
function howToGoOn({ task, patch, thread }: Run): string {
  if (thread === NO_THREAD) return "Run the workflow again to start over.";
  if (task?.intent === "compact") return "The operator can ask for it again.";
  const command = task?.condition?.kind === "review" ? "review" : "retry";
  return `Reply \`/agent ${command}\` to ${patch ? "carry on from there" : "try again"}.`;
}

function compareLink({ pushed, pull }: Run, { url }: Repository): string | false {
  if (!pushed?.base || pull) return false;
  const [base, head] = [pushed.base, pushed.branch].map((name) => encodeURIComponent(name).replaceAll("%2F", "/"));
  return `I could not open a pull request. [Open it yourself](<${url}/compare/${base}...${head}?expand=1>).`;
}

export function report(summary: string): string {
  if (summary.length <= MAX_REPORT_CHARS) return prose(summary);
  return `${prose(summary.slice(0, MAX_REPORT_CHARS))}\n\n_The rest is in the transcript._`;
}

function mergedBase({ branch, commit, conflicts }: BaseMerge): string {
  const merged = `This merges ${code(branch)} at ${commit}. The files listed as changed differ from git's own merge.`;
  return blocks(merged, list("Conflicts", conflicts, short));
}

function keptPatch({ reason }: EventOf<"patch.kept">, { transcript, patch }: Delivery): string {
  const kept = `${plain(reason)} The changes are kept as`;
  if (transcript.patchUrl && transcript.patchCommand) {
    const advice = "To apply it, run this at the top of your checkout:";
    return blocks(`${kept} [a patch](${transcript.patchUrl}). ${advice}`, fenced(transcript.patchCommand, "sh"));
  }
  const inline = patch && patch.length <= MAX_INLINE_PATCH_BYTES && Buffer.from(patch).toString();
  return blocks(`${kept} a patch beside the transcript.`, inline && folded("The patch", fenced(inline, "diff")));
}

function checklist(run: Run): Todo[] {
  const latest = run.entries.findLast(todosOf);
  return (latest && todosOf(latest)) ?? [];
}

function todoItem(todo: Todo): string {
  const text = todoText(todo);
  const forms = {
    pending: `[ ] ${text}`,
    in_progress: `[ ] ${text} _(in progress)_`,
    completed: `[x] ${text}`,
    cancelled: `[ ] ~~${text}~~`,
  };
  return forms[todo.status];
}

function todoText({ content }: Todo): string {
  return plain(abridge(content, MAX_CELL_CHARS));
}

export function leftBehind(run: Run): string | false {
  return list("Left behind", run.leftBehind, ({ path, reason }) => `${short(path)}: ${plain(reason)}`);
}

export function interruptions(...runs: readonly Run[]): string | false {
  return list(
    "Interrupted",
    runs.flatMap((run) => [...run.interrupted]),
    ({ call, finished }) => {
      const fate =
        finished && !finished.interrupted
          ? "finished, but its changes to files were lost with the sandbox"
          : "was cut off, so its effects are unknown";
      return `${short(finished?.title ?? call)} ${fate}.`;
    },
  );
}

export function asks(...runs: readonly Run[]): string | false {
  return list(
    "Asks",
    runs.flatMap((run) => [...run.asks.values()]),
    (state) => `${nameAsk(state)}: ${describeAnswer(state.answer)}`,
  );
}

function describeAnswer(answer: Answer | undefined): string {
  if (!answer) return "unanswered";
  const done = {
    approve: "approved",
    always: "always allowed",
    deny: "denied",
    reply: "answered",
    expired: "expired",
    withdrawn: "withdrawn",
  };
  const words = answer.text ? ` (${plain(answer.text.slice(0, MAX_CELL_CHARS))})` : "";
  return `${done[answer.verdict]}${answer.by ? ` by ${plain(answer.by)}` : ""}${words}`;
}

function permanentRules(rules: string): string {
  const advice = "To make `always` permanent, reply `/agent remember`, or add this to `.github/agent.yml`:";
  return blocks(advice, fenced(rules.trimEnd(), "yaml"));
}

function changedFiles(changes: readonly FileChange[]): string | false {
  const rows = changes.slice(0, MAX_ROWS).map(({ path, status, additions, deletions }) => {
    return `| ${cell(path)} | ${status} | ${additions === undefined ? "binary" : `+${additions} −${deletions}`} |`;
  });
  const table = ["| File | Change | Lines |", "|---|---|---|", ...rows].join("\n");
  return changes.length > 0 && folded(`${count(changes.length, "file")} changed`, blocks(table, more(changes)));
}

export function commands(run: Run): string | false {
  const ran = run.all("call.finished").filter(({ metadata }) => metadata && "exitCode" in metadata);
  const rows = ran
    .slice(-MAX_ROWS)
    .map(
      ({ title, metadata }) =>
        `| ${cell(title)} | ${metadata?.refused ? "connection refused" : (metadata?.exitCode ?? "killed")} |`,
    );
  const table = ["| Command | Exit code |", "|---|---|", ...rows].join("\n");
  if (ran.length === 0) return false;
  return folded(`${count(ran.length, "command")} run`, blocks(more(ran), table));
}

export function outlineNote({ entries: [first] }: Run): string | undefined {
  return first?.outlined && `_${explainOutline(first.outlined)}_`;
}

export function footer(run: Run, transcript: KeptTranscript): string {
  const { steps, tokens } = run.totals;
  const seconds = Math.round(run.workedMs(Date.now()) / 1000);
  const engine = run.prepared?.engine;
  const answered = run.all("step").filter(({ child }) => !child);
  const models = (answered.length > 0 ? answered : run.prepared ? [run.prepared] : []).map(({ model }) => model);
  const facts = [
    count(steps, "step"),
    seconds < 60 ? `${seconds} s` : `${Math.round(seconds / 60)} min`,
    count(tokens, "token"),
    describeCostAlone(run.totals),
    [...new Set(models)].map((id) => code(id)).join(", "),
    engine && (engine === "none" ? "**no sandbox** (engine `none`)" : `sandbox ${code(engine)}`),
    transcript.url && `[transcript](${transcript.url})`,
    transcript.path && `transcript kept off GitHub, at ${code(transcript.path)}`,
  ];
  return `<sub>${facts.filter(Boolean).join(" · ")}</sub>`;
}

function list<T>(title: string, items: readonly T[], render: (item: T) => string): string | false {
  const lines = items.slice(0, MAX_ROWS).map((item) => `- ${render(item)}`);
  return items.length > 0 && blocks(`**${title}**`, lines.join("\n"), more(items));
}

function more(items: readonly unknown[]): string | false {
  return items.length > MAX_ROWS && `${items.length - MAX_ROWS} more are in the transcript.`;
}

function short(text: string, options = { cell: false }): string {
  return code(abridge(text, MAX_CELL_CHARS), options);
}

function cell(text: string): string {
  return short(text, { cell: true });
}

function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}
