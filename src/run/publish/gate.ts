import { loadPacks } from "../../agent/checkpoints.ts";
import type { Config } from "../../config/config.ts";
import type { Edit, Stage } from "../../git/types.ts";
import type { Need, Verdict } from "../../permission/rule.ts";
import { type Answer, type AskState, isApproval } from "../../session/ask.ts";
import { EVERYTHING, type Withheld } from "../../session/events.ts";
import { secretsIn } from "../../transcript/secret-scan.ts";
import type { Job } from "../job.ts";
import { unresolved } from "../tools/merge-base.ts";
import { unapproved } from "./approved-edits.ts";
import { divide, needOf, type Part } from "./ask-parts.ts";
import { stageChange, type Trees } from "./staged-change.ts";

interface Gate {
  /** The policy's verdict, with the session's `always` grants applied. */
  judge(need: Need): Verdict;
  /** Absent for unfinished work, where nobody is asked. It may reject to park the run. */
  ask?(parts: readonly Part[]): Promise<Answer[]>;
}

/**
 * Judges what the run really changed, whichever tool changed it, and journals the paths that may not be published.
 * Called again after parking, it arrives at the same asks.
 */
export async function gateChange(job: Job, gate: Gate): Promise<void> {
  const { change } = job.run;
  if (change) await job.session.record({ type: "change.gated", withheld: await withhold(job, gate, change) });
}

async function withhold(job: Job, gate: Gate, change: Trees): Promise<Withheld[]> {
  const everything = (why: string): Withheld[] => [{ path: EVERYTHING, reason: `Nothing was published. ${why}` }];
  const packs = await loadPacks(job.session, job.run);
  let stage: Stage;
  let edits: Edit[];
  try {
    stage = await stageChange(job, packs);
    edits = await stage.edits(change.from, change.to);
  } catch (error) {
    return everything(`Git refused the change's objects: ${job.redactor.text((error as Error).message)}`);
  }
  const excess = excessOf(edits, job.config.publish);
  if (excess) return everything(excess);
  const { merge } = job.run;
  const marked = merge ? await unresolved(stage, merge, change.to) : [];
  if (marked.length > 0) return everything(`Conflicts are unresolved in ${marked.slice(0, 20).join(", ")}.`);

  const reasons = new Map<string, string>();
  const remaining = (): Edit[] => edits.filter(({ path }) => !reasons.has(path));
  const asking = new Set<string>();
  for (const edit of edits) {
    const { action, rule } = gate.judge(needOf(edit));
    if (action === "ask") asking.add(edit.path);
    if (action === "deny") reasons.set(edit.path, `Editing it is denied${rule ? ` by the rule ${rule.pattern}` : ""}.`);
  }
  // Before the ask, which would show the secret to everyone who can read the thread.
  for (const { path } of await addingSecrets(job, stage, remaining())) {
    reasons.set(path, "It adds what looks like a secret.");
  }
  withholdDisplacing(edits, reasons);

  const guarded = remaining().filter(({ path }) => asking.has(path));
  const open = unapproved(guarded, earlierAsks(job, gate));
  if (!gate.ask) {
    for (const { path } of open) reasons.set(path, refusal(undefined));
  } else if (open.length > 0) {
    const { parts, tooLong } = await divide(stage, change, open, gate);
    for (const edit of tooLong) reasons.set(edit.path, tooLongToShow(gate.judge(needOf(edit))));
    const answers = await gate.ask(parts);
    for (const [index, { needs }] of parts.entries()) {
      const answer = answers[index];
      if (!isApproval(answer)) for (const { subject } of needs) reasons.set(subject, refusal(answer));
    }
  }
  withholdDisplacing(edits, reasons);
  // Without its resolution, the file would be published with its markers.
  const unsettled = merge?.conflicts.find((path) => reasons.has(path));
  if (unsettled) return everything(`The merge needs the resolution of ${unsettled}. ${reasons.get(unsettled)}`);
  return [...reasons].map(([path, reason]) => ({ path, reason }));
}

function excessOf(edits: readonly Edit[], { maxFiles, maxBytes }: Config["publish"]): string | undefined {
  const advice = "Leave generated files out with .gitignore, or raise the limit.";
  if (edits.length > maxFiles) {
    return `The change touches ${edits.length} files, and publish.max_files allows ${maxFiles}. ${advice}`;
  }
  const bytes = edits.reduce((sum, { after }) => sum + (after?.bytes ?? 0), 0);
  if (bytes <= maxBytes) return undefined;
  return `The changed files hold ${bytes} bytes, and publish.max_mb allows ${maxBytes}. ${advice}`;
}

/** What was already in the file, or in a deleted one that it may have been moved from, is not new. */
async function addingSecrets({ redactor }: Job, stage: Stage, edits: readonly Edit[]): Promise<Edit[]> {
  const scan = async (some: readonly Edit[], side: "before" | "after"): Promise<Map<Edit, string[]>> => {
    const present = some.filter((edit) => edit[side]);
    const contents = await stage.read(present.flatMap((edit) => edit[side] ?? []));
    const secrets = (edit: Edit, index: number): string[] =>
      [edit.path, contents[index] ?? ""].flatMap((part) => secretsIn(redactor, part));
    return new Map(present.map((edit, index) => [edit, secrets(edit, index)]));
  };
  const now = await scan(edits, "after");
  const suspects = edits.filter((edit) => now.get(edit)?.length);
  if (suspects.length === 0) return [];

  const deleted = edits.filter(({ after }) => !after);
  const then = await scan([...suspects, ...deleted], "before");
  const moved = new Set(deleted.flatMap((edit) => then.get(edit) ?? []));
  return suspects.filter((edit) => {
    const known = new Set(then.get(edit));
    return now.get(edit)?.some((secret) => !known.has(secret) && !moved.has(secret));
  });
}

/** A file cannot take the place of a folder, or a folder that of a file, whose deletion is withheld. */
function withholdDisplacing(edits: readonly Edit[], reasons: Map<string, string>): void {
  const files = new Set(edits.filter(({ path, after }) => !after && reasons.has(path)).map(({ path }) => path));
  const folders = new Set([...files].flatMap(foldersOf));
  for (const { path, before } of edits) {
    if (before || reasons.has(path)) continue;
    if (folders.has(path) || foldersOf(path).some((folder) => files.has(folder))) {
      reasons.set(path, "It would replace a file whose deletion is withheld.");
    }
  }
}

function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

function earlierAsks({ run, session }: Job, gate: Gate): AskState[] {
  const inherited = run.inheritedFrom ? (session.previous?.asks.values() ?? []) : [];
  // The gate's own asks are put again whole, and get their answers that way. What they left over would be another.
  return [...inherited, ...[...run.asks.values()].filter(({ ask }) => !gate.ask || ask.kind !== "publish")];
}

function tooLongToShow({ rule }: Verdict): string {
  const which = rule ? ` The rule ${rule.pattern}, from ${rule.source}, asks for it.` : "";
  return `Its diff is too long to show in a comment for approval.${which} Allow this path under permission.edit, or change it in smaller steps.`;
}

function refusal(answer: Answer | undefined): string {
  if (!answer) return "It needs approval, which is not asked for unfinished work.";
  if (answer.verdict === "expired") return "It needs approval, and the ask expired.";
  const what = answer.verdict === "deny" ? `Denied${answer.by ? ` by ${answer.by}` : ""}` : "It was not approved";
  return answer.text ? `${what}: ${answer.text}` : `${what}.`;
}
