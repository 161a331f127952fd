import { isUtf8 } from "node:buffer";
import type { ChangedFile } from "../../git/pull-diff.ts";
import type { Edit, Stage } from "../../git/types.ts";
import { isRefusal } from "../../github/api/errors.ts";
import type { LineComment } from "../../github/api/reviews.ts";
import { code } from "../../github/text/markdown.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { type Judged, place } from "./push.ts";
import { suggestionsFor } from "./suggestions.ts";

/** More would bury the pull request, and the patch has everything. */
const MAX_SUGGESTIONS = 50;
const MAX_NAMED_FILES = 25;

/** Resolves to the patch of a change that is not pushed. A fork's pull request gets suggestions as well. */
export async function handOver(job: Job, stage: Stage, change: Judged): Promise<Uint8Array> {
  const { start, run } = job;
  const { merge } = run;
  // What `setup` left is in both trees, and in nobody's checkout.
  const placed = await place(stage, change, merge?.tree ?? start.commit);
  if (placed.kind === "conflict") {
    if (merge)
      await notice(job, `The patch applies once ${merge.commit} has been merged, before anything is resolved.`);
    return stage.patch(change.from, change.to);
  }
  if (merge) {
    const command = `git merge -s ours --no-commit ${merge.commit}`;
    await notice(job, `The patch includes what ${merge.branch} brings. To commit it as a merge, first run: ${command}`);
  }
  if (start.fork && run.ended?.outcome.kind === "finished") await suggest(job, stage, placed.tree);
  return stage.patch(start.commit, placed.tree);
}

async function suggest(job: Job, stage: Stage, tree: string): Promise<void> {
  const { github, mirror, run, start, thread } = job;
  if (!thread.pull || !thread.open) return;
  await mirror.ensure([thread.pull.base.commit]);
  const files = new Map(
    (await mirror.pullDiff(thread.pull.base.commit, start.commit)).map((file) => [file.path, file]),
  );

  const comments: LineComment[] = [];
  const left: string[] = [];
  for (const edit of await stage.edits(start.commit, tree)) {
    const room = MAX_SUGGESTIONS - comments.length;
    const { found, parts } = await suggestionsIn(stage, edit, room > 0 ? files.get(edit.path) : undefined);
    // The line that an insertion takes along has not been through the secret scan.
    const taken = found.filter(({ body }) => job.redactor.text(body) === body).slice(0, room);
    comments.push(...taken);
    const name = code(job.redactor.text(edit.path), { cell: false });
    if (taken.length === 0) left.push(name);
    else if (taken.length < parts) left.push(`${name}: ${parts - taken.length} of its ${parts} changes`);
  }
  if (comments.length === 0) return;

  try {
    job.lease.signal.throwIfAborted();
    const review = { key: `suggestions-${run.id}`, commit: start.commit, body: summary(left), comments };
    await github.ensureReview(thread.number, review);
    await notice(job, `${left.length > 0 ? "Part" : "All"} of the change is also in a review, as suggestions.`);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await notice(job, `GitHub refused the suggestions: ${(error as Error).message}`);
  }
}

/** `parts` counts the changes to the file, of which a new mode is one. */
async function suggestionsIn(
  stage: Stage,
  { before, after }: Edit,
  file: ChangedFile | undefined,
): Promise<{ found: LineComment[]; parts: number }> {
  const none = { found: [], parts: 1 };
  if (!file?.hunks.length || !before || !after) return none;
  if ([before, after].some(({ kind }) => kind === "link" || kind === "submodule")) return none;
  const contents = await stage.read([before, after]);
  if (!contents.every((content) => isUtf8(content))) return none;
  const [old = "", revised = ""] = contents.map(String);
  const replacements = await stage.replacements(before, after);
  const found = suggestionsFor({ file, before: old, after: revised, replacements });
  return { found, parts: replacements.length + Number(before.kind !== after.kind) };
}

function summary(left: readonly string[]): string {
  if (left.length === 0) return "I do not push to forks. Together, these suggestions are the whole change.";
  const lines = left.slice(0, MAX_NAMED_FILES).map((text) => `- ${text}`);
  if (left.length > lines.length) lines.push(`- ${left.length - lines.length} more`);
  return `I do not push to forks. These suggestions are **part** of the change, and may not work without the rest. The patch in my comment has all of it. Only in the patch:\n\n${lines.join("\n")}`;
}
