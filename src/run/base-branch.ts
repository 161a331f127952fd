import { isRefName, type Ref } from "../git/refs.ts";
import { code } from "../github/text/markdown.ts";
import type { Request } from "../session/request.ts";
import type { Assignment, Desk } from "./job.ts";

const USAGE = "`/agent --base BRANCH <task>`";

/** What to answer a request whose `--base` cannot be followed. */
export async function baseRefusal(
  { github, session: { branch } }: Desk,
  { base, intent, text, thread: number }: Request,
): Promise<string | undefined> {
  if (base === undefined) return undefined;
  if (!base || !text || !followsBase(intent)) return `\`--base\` goes with a branch and a task. Write ${USAGE}.`;
  const thread = await github.thread(number);
  if (thread.pull) {
    return `This pull request already targets ${code(thread.pull.base.branch)}. Ask again without \`--base\` to work on it, or write ${USAGE} on an issue to start from another branch.`;
  }
  if (!mayBeBase(base) || !(await github.hasBranch(base))) return `${notABase(base)} Name one with ${USAGE}.`;

  const open = branch && (await github.findPullRequest(branch));
  const target = open && (await github.thread(open.number)).pull?.base.branch;
  if (!open || !target || target === base) return undefined;
  return `My pull request for this issue, #${open.number}, targets ${code(target)}. Close or merge it and ask again, or ask on a new issue, to work on ${code(base)}.`;
}

/** The branch that a run on an issue starts from and targets, where that was chosen. A session stays on its choice. */
export function chosenBase({ run, session }: Assignment, configured: string | undefined): string | undefined {
  if (!followsBase(run.task?.intent)) return undefined;
  // Inherited changes were made on one branch's commit, whatever the key has come to say since.
  return run.task?.base ?? session.base ?? (run.inheritedFrom ? undefined : configured);
}

export function mayBeBase(name: string): boolean {
  return !isTranscriptBranch(name) && isRefName(name);
}

export function notABase(name: string): string {
  return isTranscriptBranch(name)
    ? `${code(name)} holds transcripts, so work must start from another branch.`
    : `This repository has no branch ${code(name)}. Work starts from a branch, not from a tag, a commit or a pull request.`;
}

/** Transcripts are no part of a project, and may hold what a run was not meant to read. */
export function withoutTranscripts(refs: readonly Ref[]): Ref[] {
  return refs.filter(({ name }) => !isTranscriptBranch(name.replace(/^refs\/heads\//, "")));
}

function isTranscriptBranch(name: string): boolean {
  return /^agent[/-]transcripts$/.test(name);
}

function followsBase(intent: Request["intent"] | undefined): boolean {
  return intent === "task" || intent === "plan";
}
