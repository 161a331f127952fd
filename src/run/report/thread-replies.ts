import { join } from "node:path";
import type { Replacement, Stage } from "../../git/types.ts";
import { unlessRefused } from "../../github/api/errors.ts";
import { code, prose } from "../../github/text/markdown.ts";
import type { Remark } from "../../github/types.ts";
import type { Pushed } from "../../session/events.ts";
import { remarkName } from "../briefing/quotes.ts";
import type { Job } from "../job.ts";
import { rethrowOutage } from "../setback.ts";

/** A slice of a file's lines: counted from 0, and without the end. */
type Lines = readonly [start: number, end: number];

interface OpenThread {
  readonly root: Remark;
  /** Whether its last word is ours, and tells of a commit that changed its lines. */
  readonly answered: boolean;
}

/**
 * Replies in each review thread whose lines the pushed commit changes, and in each that the model has an answer for.
 * What a reply says of the commit comes from git, so the model cannot claim a fix that is not there.
 */
export async function replyToThreads(job: Job): Promise<void> {
  const { run, thread, github, repository, redactor, lease } = job;
  const { pushed, ended } = run;
  // The model's answers would speak of a change that nobody can see.
  if (!thread.pull || ended?.outcome.kind !== "finished" || (!pushed && run.change)) return;
  const { replies = [] } = ended.outcome;
  if (!pushed && replies.length === 0) return;

  for (const { root, answered } of await openThreads(job)) {
    const words = replies.find((reply) => reply.thread === root.id)?.text.trim();
    if (!words && (answered || !pushed)) continue;
    // A merge changes whatever its base did.
    const changed = pushed && !pushed.merged ? await changesPlace(job, pushed, root) : undefined;
    if (!words && !changed) continue;

    const link = pushed && `[${code(pushed.commit.slice(0, 7))}](${repository.url}/commit/${pushed.commit})`;
    const commit = pushed?.base ? `${link}, on the branch ${code(pushed.branch)},` : link;
    const place = root.anchor ? "these lines" : "this file";
    const deed = changed === undefined ? "was pushed" : `${changed ? "changes" : "does not change"} ${place}`;
    const fact = commit ? `${commit} ${deed}.` : "Nothing was pushed.";
    const body = words ? `${prose(redactor.text(words))}\n\n${fact}` : fact;
    lease.signal.throwIfAborted();
    await github
      .ensureComment(
        { thread: thread.number, replyTo: root.id },
        { key: `thread-${changed ? "changed-" : ""}${run.id}`, body },
      )
      .catch(unlessRefused);
  }
}

/** The unresolved threads in which the model has read what people wrote, but for those of asks and of the receipt. */
async function openThreads({ run, session, request, thread, github }: Job): Promise<OpenThread[]> {
  const remarks = (await github.discussion(thread)).filter(({ kind }) => kind === "review-comment");
  const read = new Set([...session.history.quoted, ...run.all("message").flatMap(({ quotes }) => quotes ?? [])]);
  const own = request.origin.kind === "review-comment" && request.origin.root;
  const known = new Set(remarks.filter((it) => !it.ours && read.has(remarkName(it))).map(({ root }) => root));
  const last = new Map(remarks.map((remark) => [remark.root, remark]));
  // A worker that died may have replied already.
  const done = new Set(
    remarks.filter(({ ours, body }) => ours && body.includes(`-${run.id} -->`)).map(({ root }) => root),
  );
  const roots = remarks.filter(({ id }) => known.has(id) && !done.has(id) && id !== own && !session.askThreads.has(id));
  if (roots.length === 0) return [];

  const resolved = ((await github.reviewThreads(thread.number)) ?? []).filter(({ resolved }) => resolved);
  return roots
    .filter(
      (root) =>
        !resolved.some(({ review, path, body }) => review === root.review && path === root.path && body === root.body),
    )
    .map((root) => ({ root, answered: isFixReply(last.get(root.id)) }));
}

function isFixReply(remark: Remark | undefined): boolean {
  return remark?.ours === true && /<!-- countersign:thread-changed-\S+ -->\s*$/.test(remark.body);
}

/** Whether the commit changes what a comment is on. Resolves to nothing when the commented version is no longer to be had. */
async function changesPlace(
  job: Job,
  { commit, parent }: Pushed,
  { path, anchor }: Remark,
): Promise<boolean | undefined> {
  const { mirror, folder, run } = job;
  if (!run.pushed?.changes.some((change) => change.path === path)) return false;
  if (!anchor) return true;
  await mirror.ensure([commit]);
  try {
    await mirror.ensure([anchor.commit]);
  } catch (error) {
    rethrowOutage(job, error);
    return undefined;
  }
  const stage = await mirror.stage(join(folder, "stage"));

  const since = await replacementsIn(stage, path, anchor.commit, parent);
  const ours = await replacementsIn(stage, path, parent, commit);
  if (!since || !ours) return true;
  const lines = follow([anchor.startLine - 1, anchor.line], since);
  return ours.some(({ before }) => touches(before, lines));
}

/** Resolves to nothing when the file comes or goes as a whole. */
async function replacementsIn(
  stage: Stage,
  path: string | undefined,
  from: string,
  to: string,
): Promise<Replacement[] | undefined> {
  const edit = (await stage.edits(from, to)).find((edit) => edit.path === path);
  if (!edit) return [];
  const { before, after } = edit;
  return before && after && ![before.kind, after.kind].includes("submodule")
    ? stage.replacements(before, after)
    : undefined;
}

/** Where lines are after replacements. Those that were replaced become what took their place. */
function follow([start, end]: Lines, replacements: readonly Replacement[]): Lines {
  const first = replacements.findLast(({ before }) => before[0] <= start);
  const last = replacements.findLast(({ before }) => before[0] < end);
  return [
    !first ? start : start < first.before[1] ? first.after[0] : start + first.after[1] - first.before[1],
    !last ? end : end <= last.before[1] ? last.after[1] : end + last.after[1] - last.before[1],
  ];
}

/** An insertion has no lines of its own, and counts when it is right beside them. */
function touches([from, to]: Lines, [start, end]: Lines): boolean {
  return from === to ? from >= start && from <= end : from < end && to > start;
}
