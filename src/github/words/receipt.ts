import type { Answer } from "../../session/ask.ts";
import type { BaseMerge, EventOf, FileChange, Outcome } from "../../session/events.ts";
import { deliveredFailure, proofOf } from "../../session/proof.ts";
import { NO_THREAD } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import { abridge } from "../../session/shorten.ts";
import { isOpen, type Todo, todosOf } from "../../session/todos.ts";
import { code, fenced, plain, prose } from "../text/markdown.ts";
import type { Repository, Thread } from "../types.ts";
import { blocks, count } from "./phrases.ts";
import { failureWarning, renderProof } from "./proof.ts";
import { repairCause } from "./repair.ts";
import { listAsks, nameAsk } from "./replies.ts";
import { failedSetup } from "./setup.ts";

/** These keep a receipt well inside GitHub's limit, so that its facts are never what gets cut. */
const MAX_ROWS = 25;
const MAX_REPORT_CHARS = 25_000;
const MAX_INLINE_PATCH_BYTES = 15_000;
const MAX_CELL_CHARS = 160;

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
      : "⏳ **Working on it.** Reply `/agent stop` to stop me.",
    repairCause(run),
    list("Checklist", checklist(run), todoItem),
    recent.length > 0 && "Latest calls:",
    recent.map(({ title }) => `- ${short(title)}`).join("\n"),
    run.totals.steps > 0 && footer(run, {}),
  );
}

/** Everything but the model's own report comes from the journal, so the model cannot misstate it. */
export function renderReceipt(run: Run, delivery: Delivery): string {
  const outcome = run.ended?.outcome ?? { kind: "failed", reason: "The run has not ended." };
  return blocks(
    headline(run, outcome, delivery.repository),
    repairCause(run),
    (run.pushed ?? (run.patch && !run.withholds)) && renderProof(proofOf(run)),
    outcome.kind === "finished" && report(outcome.summary),
    outcome.kind === "failed" && fenced(outcome.reason.slice(0, 3_000).trimEnd(), "text"),
    failedSetup(run),
    outcome.kind !== "finished" && report(run.all("run.described").at(-1)?.summary ?? ""),
    delivery.repository && compareLink(run, delivery.repository),
    run.pushed && run.merge && mergedBase(run.merge),
    run.patch && keptPatch(run.patch, delivery),
    outcome.kind !== "finished" && howToGoOn(run),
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
    footer(run, delivery.transcript),
  );
}

export function pullRequestBody(run: Run, thread: Thread, transcript: string | undefined): string {
  const outcome = run.ended?.outcome;
  // A step was not asked to settle the issue that it ran on, only the one that holds its asks.
  const closes = !thread.pull && (!run.task?.step || run.task.thread === NO_THREAD);
  const link = `${closes ? "Closes" : "Follows"} #${thread.number}. `;
  const requests = run.requests.map(({ author, origin }) =>
    origin.url ? `[${plain(author.login)}](${origin.url})` : plain(author.login),
  );
  const failed = deliveredFailure(run);
  return blocks(
    failed && failureWarning(failed),
    outcome?.kind === "finished" && report(outcome.summary),
    renderProof(proofOf(run)),
    `${thread.number === NO_THREAD ? "" : link}Requested by ${requests.join(", ")}.`,
    interruptions(run),
    leftBehind(run),
    asks(run),
    commands(run),
    footer(run, { url: transcript }),
  );
}

function headline(run: Run, outcome: Outcome, repository: Repository | undefined): string {
  switch (outcome.kind) {
    case "failed":
      return "❌ **Failed.**";
    case "cancelled":
      return `⏹️ **Stopped** by ${plain(outcome.by)}.`;
    case "out-of-budget":
      return `⚠️ **Out of budget.** The run reached its limit of ${outcome.limit}.`;
    case "finished": {
      if (run.task?.intent === "review") return reviewHeadline(run, outcome.result !== undefined);
      const failed = deliveredFailure(run) && "❌ **The checks failed.**";
      if (!run.pushed && failed) return `${failed} Nothing was pushed.`;
      if (!run.pushed)
        return (run.patch ?? run.change) ? "⚠️ **Finished, but not pushed.**" : "✅ **Done.** No files changed.";
      const { commit, branch } = run.pushed;
      const link = repository ? `[${code(commit.slice(0, 7))}](${repository.url}/commit/${commit})` : commit;
      const done = proofOf(run).kind === "superseded" ? "⚠️ **Done, but not verified.**" : "✅ **Done.**";
      return `${failed ?? done} Pushed ${link} to ${code(branch)}${run.pull ? ` and opened #${run.pull.number}` : ""}.`;
    }
  }
}

/** `retry` passes over an automatic review, and would repeat whatever a person asked for before it. */
function howToGoOn({ task, patch, thread }: Run): string {
  if (thread === NO_THREAD) return "Run the workflow again to start over.";
  if (task?.intent === "compact") return "The operator can ask for it again.";
  const command = task?.condition?.kind === "review" ? "review" : "retry";
  return `Reply \`/agent ${command}\` to ${patch ? "carry on from there" : "try again"}.`;
}

function reviewHeadline(run: Run, reported: boolean): string {
  const [posted] = run.all("review.posted");
  const [dropped] = run.all("review.dropped");
  if (posted) return `✅ **Reviewed.** [${plain(posted.title)}](${posted.url}).`;
  return reported ? `⚠️ **The review was not posted.** ${plain(dropped?.reason ?? "")}`.trimEnd() : "✅ **Done.**";
}

function compareLink({ pushed, pull }: Run, { url }: Repository): string | false {
  if (!pushed?.base || pull) return false;
  const [base, head] = [pushed.base, pushed.branch].map((name) => encodeURIComponent(name).replaceAll("%2F", "/"));
  return `I could not open a pull request. [Open it yourself](<${url}/compare/${base}...${head}?expand=1>).`;
}

function report(summary: string): string {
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

function leftBehind(run: Run): string | false {
  return list("Left behind", run.leftBehind, ({ path, reason }) => `${short(path)}: ${plain(reason)}`);
}

function interruptions(run: Run): string | false {
  return list("Interrupted", [...run.interrupted], ({ call, finished }) => {
    const fate =
      finished && !finished.interrupted
        ? "finished, but its changes to files were lost with the sandbox"
        : "was cut off, so its effects are unknown";
    return `${short(finished?.title ?? call)} ${fate}.`;
  });
}

function asks(run: Run): string | false {
  return list("Asks", [...run.asks.values()], (state) => `${nameAsk(state)}: ${describeAnswer(state.answer)}`);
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

function commands(run: Run): string | false {
  const ran = run.all("call.finished").filter(({ metadata }) => metadata && "exitCode" in metadata);
  const rows = ran
    .slice(-MAX_ROWS)
    .map(({ title, metadata }) => `| ${cell(title)} | ${metadata?.exitCode ?? "killed"} |`);
  const table = ["| Command | Exit code |", "|---|---|", ...rows].join("\n");
  if (ran.length === 0) return false;
  return folded(`${count(ran.length, "command")} run`, blocks(more(ran), table));
}

export function footer(run: Run, transcript: KeptTranscript): string {
  const { steps, tokens, cost, unpriced } = run.totals;
  const seconds = Math.round(run.workedMs(Date.now()) / 1000);
  const engine = run.prepared?.engine;
  const facts = [
    count(steps, "step"),
    seconds < 60 ? `${seconds} s` : `${Math.round(seconds / 60)} min`,
    count(tokens, "token"),
    unpriced ? "cost unknown" : `$${cost.toFixed(cost < 0.1 && cost > 0 ? 4 : 2)}`,
    run.prepared && code(run.prepared.model),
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
