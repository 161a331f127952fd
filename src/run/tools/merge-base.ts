import { z } from "zod";
import type { Edit, Stage } from "../../git/types.ts";
import { sendPack } from "../../sandbox/packs.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { BaseMerge } from "../../session/events.ts";
import { outlast } from "../../session/outage.ts";
import { callHost } from "../../tools/host.ts";
import { defineTool, type Tool, ToolError } from "../../tools/tool.ts";
import { fetchContents } from "../clone/clone.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { tipOf } from "../publish/branches.ts";
import { stageChange } from "../publish/staged-change.ts";
import description from "./merge-base.md?raw";

const MARKER = /^(?:<{7}|={7}|>{7})(?: |\r?$)/gm;

/** The `merge_base` tool, where the run works on the branch of one of this repository's pull requests. */
export function mergeTools(job: Job): Tool[] {
  const { pull } = job.thread;
  if (!pull || pull.fork || job.start.branch !== pull.head.branch || job.run.task?.step) return [];
  const { branch } = pull.base;
  const tool = defineTool({
    name: "merge_base",
    description,
    input: z.object({}),
    permission: "merge_base",
    writes: true,
    title: () => branch,
    needs: async () => [{ permission: "merge_base", subject: branch, always: "*" }],
    async run(_, context) {
      if (job.run.merge) return { output: report(job.run.merge) };
      const baseline = job.run.checkpoints[0]?.tree;
      const { tree, patch } = await callHost(context, "snapshot.take", { patchSince: baseline });
      if (tree !== baseline) {
        const paths = patch?.files.map(({ path }) => path).join(", ") ?? "see git status";
        throw new ToolError(`The workspace has changes (${paths}). Take them back, merge, and then make them again.`);
      }
      const merge = await outlast({ signal: context.signal }, () => mergeInto(job, context.sandbox, baseline, branch));
      return { output: merge ? report(merge) : `The branch already has all of ${branch}. There is nothing to merge.` };
    },
  });
  return [tool];
}

/** The worker makes the merge, so the baseline that the gate will trust owes nothing to the sandbox. */
async function mergeInto(job: Job, sandbox: Sandbox, baseline: string, branch: string): Promise<BaseMerge | undefined> {
  const { session, start, mirror } = job;
  const fail = (cause: Error): never => {
    throw new ToolError(`${branch} could not be merged: ${cause.message}`, { cause });
  };
  const commit = await tipOf(mirror, branch).catch(fail);
  if (!commit) throw new ToolError(`The branch ${branch} no longer exists. Carry on without merging it.`);
  const stage = await stageChange(job);
  if (await stage.contains(start.commit, commit)) return undefined;

  const merge = { branch, commit, onto: start.commit, ...(await stage.merge(start.commit, commit).catch(fail)) };
  // What `setup` left stays, except in the files that the merge changes.
  const merged = new Set((await stage.edits(start.commit, merge.tree)).map(({ path }) => path));
  const tree = await stage.part({ from: baseline, to: merge.tree }, (path) => merged.has(path));
  const objects = await stage.pack([tree, merge.tree], [start.commit, commit]);
  const pack = `${commit}-${tree}.pack`;
  await session.journal.putBlob(pack, objects);
  for (const text of await fetchContents(job, commit, job.lease.signal)) await notice(job, text);
  // Journalled last: against a baseline that the workspace never reached, the run would revert the base's changes.
  await sendPack(sandbox, objects);
  await sandbox.call("snapshot.restore", { tree, packs: [] });
  await session.record({ type: "checkpoint", after: session.position, tree, pack, merge });
  return merge;
}

function report({ branch, commit, onto, conflicts }: BaseMerge): string {
  const merged = `${branch} (${commit}) is merged into the workspace. HEAD is still ${onto}, and setup has not run again.`;
  if (conflicts.length === 0) return `${merged} There are no conflicts.`;
  const advice = `Resolve these conflicts. Nothing is published while a marker remains. A file without markers is binary, or was moved or deleted on one side: compare the two commits with git.`;
  return [`${merged}\n${advice}`, ...conflicts.map((path) => JSON.stringify(path))].join("\n");
}

/** The files of `tree` in which the merge's conflicts still show, also where the agent has moved them. */
export async function unresolved(stage: Stage, merge: BaseMerge, tree: string): Promise<string[]> {
  const { onto, commit, conflicts } = merge;
  if (conflicts.length === 0) return [];
  const conflicted = new Set(conflicts);
  const [ours, theirs] = await Promise.all([stage.edits(onto, tree), stage.edits(commit, tree)]);
  const inBase = new Map(theirs.map(({ path, before }) => [path, before]));
  // A file that equals either side's has no marker of this merge.
  const suspects = ours.filter(({ path, after }) => after && inBase.has(path));
  const contents = await stage.read(suspects.flatMap(({ after }) => after ?? []));

  const shows = async ({ path, before }: Edit, content: Buffer): Promise<boolean> => {
    if (content.includes(`<<<<<<< ${onto}`) || content.includes(`>>>>>>> ${commit}`)) return true;
    if (!conflicted.has(path)) return false;
    // Git sets a file aside under this name when a folder wants its place.
    if (path.endsWith(`~${onto}`) || path.endsWith(`~${commit}`)) return true;
    const sides = await stage.read([before, inBase.get(path)].flatMap((version) => version ?? []));
    return markersIn([content]) > markersIn(sides);
  };
  const paths: string[] = [];
  for (const [index, edit] of suspects.entries())
    if (await shows(edit, contents[index] as Buffer)) paths.push(edit.path);
  return paths;
}

/** Such a line can be a file's own, as under a heading in Markdown. */
function markersIn(contents: readonly Buffer[]): number {
  return contents.reduce((sum, content) => sum + (content.toString("latin1").match(MARKER)?.length ?? 0), 0);
}
