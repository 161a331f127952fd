import { isUtf8 } from "node:buffer";
import { parsePointer } from "../../git/lfs/pointer.ts";
import type { ChangedFile } from "../../git/pull-diff.ts";
import type { Edit, Stage } from "../../git/types.ts";
import { isRefusal } from "../../github/api/errors.ts";
import type { LineComment } from "../../github/api/reviews.ts";
import { code } from "../../github/text/markdown.ts";
import { EVERYTHING } from "../../session/events.ts";
import { isForPushing } from "../../session/verdict.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import type { StagedChange } from "./staged-change.ts";
import { suggestionsFor } from "./suggestions.ts";

/** More would bury the pull request, and the patch has everything. */
const MAX_SUGGESTIONS = 50;
const MAX_NAMED_FILES = 25;

/** Journals that the change is not pushed, and is kept as a patch. It does nothing where no patch can be made. */
export async function keepPatch(job: Job, change: StagedChange, reason: string): Promise<void> {
  const tree = await patchTree(job, change);
  if (!tree) return;
  const lacking =
    tree === change.to ? "" : " The patch lacks the files that were not published, and may not work without them.";
  const changes = await change.stage.changes(change.from, tree);
  await job.session.record({ type: "patch.kept", reason: reason + lacking, changes });
}

/** Resolves to the patch of a change that is not pushed. A fork's pull request gets suggestions as well. */
export async function handOver(job: Job, change: StagedChange): Promise<Uint8Array | undefined> {
  const { start, run } = job;
  const tree = await patchTree(job, change);
  if (!tree) return undefined;
  if (run.merge) {
    const { branch, commit } = run.merge;
    const command = `git merge -s ours --no-commit ${commit}`;
    await notice(job, `The patch includes what ${branch} brings. To commit it as a merge, first run: ${command}`);
  }
  // Suggestions are applied with a click, so they are made only of a change that is whole.
  if (start.fork && run.ended && isForPushing(run.ended.outcome) && !run.withholds)
    await suggest(job, change.stage, tree);
  // Nothing has been uploaded, so a pointer would lead nowhere.
  return change.stage.patch(start.commit, await change.stage.withLfsContent(tree));
}

/** The tree that a patch leads to, in which every withheld path is as it was. */
async function patchTree({ run }: Job, { stage, ...change }: StagedChange): Promise<string | undefined> {
  const withheld = new Set(run.gated?.withheld.map(({ path }) => path));
  if (withheld.size === 0) return change.to;
  // Without its resolutions, a merge has conflict markers.
  if (withheld.has(EVERYTHING) || run.merge) return undefined;
  const tree = await stage.part(change, (path) => !withheld.has(path));
  // A file that takes the place of a folder deletes it, and the reverse.
  const edits = await stage.edits(change.from, tree);
  return edits.length === 0 || edits.some(({ path }) => withheld.has(path)) ? undefined : tree;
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
  if (!contents.every((content) => isUtf8(content) && !parsePointer(content))) return none;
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
