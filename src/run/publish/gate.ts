import { withdrawals } from "../../agent/ask.ts";
import type { Config } from "../../config/config.ts";
import type { Edit } from "../../git/types.ts";
import type { Need, Verdict } from "../../permission/rule.ts";
import { type Answer, type AskState, isApproval } from "../../session/ask.ts";
import { element } from "../../session/element.ts";
import { EVERYTHING, type Withheld } from "../../session/events.ts";
import { isOutage } from "../../session/outage.ts";
import { brokenExternals } from "../clone/publish.ts";
import type { Job } from "../job.ts";
import { unresolved } from "../tools/merge-base.ts";
import { unapproved } from "./approved-edits.ts";
import { divide, needOf, type Part } from "./ask-parts.ts";
import mend from "./mend.md?raw";
import { newSecrets } from "./new-secrets.ts";
import { changeOf, type StagedChange, type Trees } from "./staged-change.ts";

const MAX_TOLD_PATHS = 100;
const MAX_NAMED_FOLDERS = 5;

export interface Gate {
  /** What this kind of task may not publish, whatever the rules say. */
  objections?(): Promise<readonly Withheld[]>;
  /** The policy's verdict, with the session's `always` grants applied. */
  judge(need: Need): Verdict;
  /** Absent for work that will not be pushed: nobody is asked, and the model mends nothing. It may reject to park the run. */
  ask?(parts: readonly Part[]): Promise<Answer[]>;
}

interface Judgement {
  /** Any one of these keeps the whole change from being pushed. */
  readonly objections: readonly Withheld[];
  /** What needs an approval that nobody was asked for. */
  readonly unasked?: readonly Withheld[];
  /** Set when no later step could help. */
  readonly final?: true;
}

/**
 * Judges what the run really changed, whichever tool changed it, and journals the paths that may not be published.
 * Resolves to true when the model has been told of them, and should be let mend its change.
 * Called again after parking, it arrives at the same asks.
 */
export async function gateChange(job: Job, gate: Gate): Promise<boolean> {
  const { run, session } = job;
  const tree = run.checkpoints.at(-1)?.tree;
  if (!tree || (!run.change && run.leftOut.length === 0)) return false;

  const { objections, unasked = [], final } = await judgeChange(job, gate);
  const paths = (withheld: readonly Withheld[]): string => JSON.stringify(withheld.map(({ path }) => path));
  const heard = run
    .all("change.gated")
    .some(({ told, withheld }) => told === tree && paths(withheld) === paths(objections));
  if (!gate.ask || objections.length === 0 || final || heard) {
    await session.record({ type: "change.gated", withheld: [...objections, ...unasked] });
    return false;
  }
  await session.record(
    ...withdrawals(run, "The change cannot be published as it stands.", "publish"),
    { type: "change.gated", withheld: objections, told: tree },
    { type: "message", text: mendingRequest(objections), synthetic: true },
  );
  return true;
}

function mendingRequest(objections: readonly Withheld[]): string {
  const lines = objections
    .slice(0, MAX_TOLD_PATHS)
    .map(({ path, reason }) => (path === EVERYTHING ? reason : `${JSON.stringify(path)}: ${reason}`));
  if (objections.length > lines.length) lines.push(`(${objections.length - lines.length} more are left out.)`);
  return `${mend.trim()}\n\n${element("changed-files", { published: "no" }, lines.join("\n"))}`;
}

async function judgeChange(job: Job, gate: Gate): Promise<Judgement> {
  const { merge, leftOut } = job.run;
  const everything = (reason: string): Judgement => ({ objections: [{ path: EVERYTHING, reason }, ...leftOut] });
  let change: StagedChange | undefined;
  let shown: Trees;
  let edits: Edit[];
  try {
    change = await changeOf(job);
    if (!change) return { objections: leftOut };
    ({ shown, edits } = await withContent(change));
  } catch (error) {
    if (isOutage(error)) throw error;
    const reason = `Git refused the change's objects: ${job.redactor.text((error as Error).message)}`;
    return { ...everything(reason), final: true };
  }
  const { stage } = change;
  const excess = excessOf(edits, job.config.publish);
  if (excess) return everything(excess);
  const marked = merge ? await unresolved(stage, merge, change.to) : [];
  if (marked.length > 0) return everything(`Conflicts are unresolved in ${marked.slice(0, 20).join(", ")}.`);

  const known = [...leftOut, ...(await brokenExternals(job, stage, change)), ...((await gate.objections?.()) ?? [])];
  const reasons = new Map(known.map(({ path, reason }) => [path, reason]));
  const objections = (): Withheld[] => [...reasons].map(([path, reason]) => ({ path, reason }));
  const asking: Edit[] = [];
  for (const edit of edits) {
    const { action, rule } = gate.judge(needOf(edit));
    if (action === "ask") asking.push(edit);
    if (action === "deny") {
      reasons.set(edit.path, `Editing it is denied${rule ? ` by the rule ${rule.pattern}, from ${rule.source}` : ""}.`);
    }
  }
  // Before the ask, which would show the secret to everyone who can read the thread.
  for (const { path, line } of await newSecrets(job.redactor, stage, edits)) {
    if (!reasons.has(path))
      reasons.set(path, `It adds what looks like a secret, ${line ? `on line ${line}` : "in its name"}.`);
  }

  const open = unapproved(asking, earlierAsks(job, gate)).filter(({ path }) => !reasons.has(path));
  // Nobody is asked about a change that would not be pushed whatever they said.
  if (gate.ask && open.length > 0 && reasons.size === 0) {
    const { parts, tooLong } = await divide(stage, shown, open, gate);
    for (const edit of tooLong) reasons.set(edit.path, tooLongToShow(gate.judge(needOf(edit))));
    if (tooLong.length === 0) {
      const answers = await gate.ask(parts);
      for (const [index, { needs }] of parts.entries()) {
        const answer = answers[index];
        if (!isApproval(answer)) for (const { subject } of needs) reasons.set(subject, refusal(answer));
      }
      return { objections: objections() };
    }
  }
  const unasked = open.filter(({ path }) => !reasons.has(path));
  return {
    objections: objections(),
    unasked: unasked.map((edit) => ({ path: edit.path, reason: refusal(earlierRefusal(job, edit)) })),
  };
}

/** A file under LFS is weighed, scanned and shown by its content, and not by its pointer. */
async function withContent({ stage, from, to }: StagedChange): Promise<{ shown: Trees; edits: Edit[] }> {
  const edits = await stage.edits(from, to);
  const shown = { from, to: await stage.withLfsContent(to) };
  const filled = shown.to === to ? [] : await stage.edits(to, shown.to);
  const contents = new Map(filled.map(({ path, after }) => [path, after]));
  return { shown, edits: edits.map((edit) => ({ ...edit, after: contents.get(edit.path) ?? edit.after })) };
}

function excessOf(edits: readonly Edit[], { maxFiles, maxBytes }: Config["publish"]): string | undefined {
  const advice = "Delete generated files or list them in .gitignore, or have the limit raised.";
  if (edits.length > maxFiles) {
    const most = heaviest(edits, () => 1);
    return `The change touches ${edits.length} files, and publish.max_files allows ${maxFiles}. Most are in ${most}. ${advice}`;
  }
  const size = ({ after }: Edit): number => after?.bytes ?? 0;
  const bytes = edits.reduce((sum, edit) => sum + size(edit), 0);
  if (bytes <= maxBytes) return undefined;
  return `The changed files hold ${bytes} bytes, and publish.max_mb allows ${maxBytes}. Most are in ${heaviest(edits, size)}. ${advice}`;
}

/** Names the files and folders at the top of the repository that weigh most. */
function heaviest(edits: readonly Edit[], weigh: (edit: Edit) => number): string {
  const weights = new Map<string, number>();
  for (const edit of edits) {
    const top = edit.path.replace(/\/.*/s, "/");
    weights.set(top, (weights.get(top) ?? 0) + weigh(edit));
  }
  const sorted = [...weights].sort(([, a], [, b]) => b - a).slice(0, MAX_NAMED_FOLDERS);
  return sorted.map(([name, weight]) => `${name} (${weight})`).join(", ");
}

function earlierAsks({ run, session }: Job, gate: Gate): AskState[] {
  const inherited = run.inheritedFrom ? (session.previous?.asks.values() ?? []) : [];
  // The gate's own asks are put again whole, and get their answers that way. What they left over would be another.
  return [...inherited, ...[...run.asks.values()].filter(({ ask }) => !gate.ask || ask.kind !== "publish")];
}

/** The denial or the expiry of an ask that showed the file as it is now. */
function earlierRefusal({ run }: Job, { path, after }: Edit): Answer | undefined {
  return [...run.asks.values()].findLast(
    ({ ask: { shown }, answer }) =>
      (answer?.verdict === "deny" || answer?.verdict === "expired") &&
      shown.form === "diff" &&
      shown.files.some((file) => file.path === path && file.blob === after?.id),
  )?.answer;
}

function tooLongToShow({ rule }: Verdict): string {
  const which = rule ? ` The rule ${rule.pattern}, from ${rule.source}, asks for it.` : "";
  return `Its diff is too long to show in a comment for approval.${which} Allow this path under permission.edit, or change it in smaller steps.`;
}

function refusal(answer: Answer | undefined): string {
  if (!answer) return "It needs approval, which is not asked for a change that will not be pushed.";
  if (answer.verdict === "expired") return "It needs approval, and the ask expired.";
  const what = answer.verdict === "deny" ? `Denied${answer.by ? ` by ${answer.by}` : ""}` : "It was not approved";
  return answer.text ? `${what}: ${answer.text}` : `${what}.`;
}
