// Whoever gives a request vouches for what they could read then, and for nothing that an outsider writes afterwards.
import { isBy } from "../../github/api/connection.ts";
import { canWrite } from "../../github/api/roles.ts";
import { withoutInvisibles } from "../../github/text/syntax.ts";
import type { GitHub, Remark, Thread, Writing } from "../../github/types.ts";
import { count } from "../../github/words/phrases.ts";
import type { Request } from "../../session/request.ts";
import type { Assignment } from "../job.ts";

const LEFT_OUT = "(Left out: someone without write access wrote or changed this after the request.)";
/** Anyone past this many counts as an outsider, rather than costing a request each. */
const MAX_ROLE_CHECKS = 60;

type Titled = Pick<Thread, "number" | "title" | "author"> & Partial<Writing>;

/**
 * A client whose threads, discussions and searches are as they were at the run's latest request, or at one that is
 * `joining` it, but for what writers have done since. `note` is told of whatever it leaves out.
 */
export function asSeen(
  { github, run }: Pick<Assignment, "github" | "run">,
  note: (text: string) => Promise<void>,
  joining?: Request,
): GitHub {
  // Nobody asks for these, and a stranger's text is what they are there to read.
  const kind = run.requests[0]?.condition?.kind;
  if (kind === "triage" || kind === "review") return github;

  const latest = (): Request | undefined => joining ?? run.requests.at(-1);
  /** In whole seconds, as GitHub's times are. What nobody typed is as old as its run. */
  const cutoff = (): number => Math.floor(Date.parse(latest()?.at ?? run.entries[0]?.at ?? "") / 1000) * 1000;
  const isLater = (time: string | undefined): boolean => Date.parse(time ?? "") > cutoff();
  // Nobody reads an edit and answers it within one second.
  const isUnread = (time: string | undefined): boolean => Date.parse(time ?? "") >= cutoff();

  const roles = new Map<string, Promise<boolean>>();
  async function isWriter(login: string | undefined): Promise<boolean> {
    if (!login) return false;
    if (login === latest()?.author.login && !latest()?.step) return true;
    if (!roles.has(login) && roles.size < MAX_ROLE_CHECKS) roles.set(login, mayWrite(github, login));
    return (
      roles.get(login)?.catch((error) => {
        roles.delete(login);
        throw error;
      }) ?? false
    );
  }

  /** Whether an outsider had the last word on a text, after the request. A text that is known to differ is `changed`. */
  async function isEdited({ node, createdAt, updatedAt }: Partial<Writing>, changed?: boolean): Promise<boolean> {
    if (changed === false || !node || (!changed && updatedAt && !isUnread(updatedAt))) return false;
    const edit = await github.lastEdit(node);
    if (!edit) return changed ?? updatedAt !== createdAt;
    return (changed ?? isUnread(edit.at)) && !(await isWriter(edit.by));
  }

  /** The title that the requester saw, where an outsider has changed it since. */
  async function formerTitle(
    { number, title, createdAt, updatedAt }: Titled,
    seen?: string,
  ): Promise<string | undefined> {
    if (seen === undefined ? !isUnread(updatedAt) : seen === withoutInvisibles(title)) return undefined;
    const renames = (await github.renames(number))?.filter(({ at }) => isUnread(at));
    if (!renames) return seen ?? (updatedAt === createdAt ? undefined : `#${number}`);
    return (await isWriter(renames.at(-1)?.by)) ? undefined : (seen ?? renames[0]?.from);
  }

  async function isNew(thread: Titled): Promise<boolean> {
    return thread.number !== run.thread && isLater(thread.createdAt) && !(await isWriter(thread.author));
  }

  async function isUnseen(remark: Remark): Promise<boolean> {
    const { origin } = latest() ?? {};
    const shownAt = remark.submittedAt ?? remark.createdAt;
    // Within one second, the ids of one kind of comment still tell the order.
    const follows = isUnread(shownAt) && origin?.kind === remark.kind && remark.id > origin.id;
    const isAdded = isLater(shownAt) || follows;
    const isSettled = !isAdded && remark.updatedAt !== undefined && !isUnread(remark.updatedAt);
    if (remark.ours || isSettled || (await isWriter(remark.author))) return false;
    return isAdded || isEdited(remark);
  }

  const leftOut = (what: string): Promise<void> =>
    note(`I left out what people without write access wrote or changed after the request: ${what}.`);
  const newThreads = new Set<number>();

  return {
    ...github,
    async thread(number) {
      const thread = await github.thread(number);
      const seen = latest()?.thread === number ? latest()?.seen : undefined;
      const changed = seen && seen.body !== withoutInvisibles(thread.body);
      const isSettled = seen ? !changed && seen.title === withoutInvisibles(thread.title) : !isUnread(thread.updatedAt);
      if (isSettled || (await isWriter(thread.author))) return thread;
      if (await isNew(thread)) {
        newThreads.add(number);
        await leftOut(`all of #${number}`);
        return { ...thread, title: `#${number}`, body: LEFT_OUT, labels: [] };
      }
      const [title, edited] = await Promise.all([formerTitle(thread, seen?.title), isEdited(thread, changed)]);
      if (title !== undefined) await leftOut(`the new title of #${number}`);
      if (edited) await leftOut(`${seen ? "the edit to " : ""}the description of #${number}`);
      return { ...thread, title: title ?? thread.title, body: edited ? (seen?.body ?? LEFT_OUT) : thread.body };
    },
    async discussion(thread) {
      const kept: Remark[] = [];
      const remarks = await github.discussion(thread);
      for (const remark of remarks.toReversed()) if (!(await isUnseen(remark))) kept.unshift(remark);
      if (kept.length < remarks.length)
        await leftOut(`${count(remarks.length - kept.length, "comment")} on #${thread.number}`);
      return kept;
    },
    fileDiffs: async (pull) => (newThreads.has(pull) ? { files: [], more: true } : github.fileDiffs(pull)),
    async searchThreads(query) {
      const kept = [];
      for (const found of await github.searchThreads(query)) {
        if (!isUnread(found.updatedAt) || (await isWriter(found.author))) kept.push(found);
        else if (await isNew(found)) await leftOut(`all of #${found.number}`);
        else {
          const title = await formerTitle(found, latest()?.thread === found.number ? latest()?.seen?.title : undefined);
          if (title !== undefined) await leftOut(`the new title of #${found.number}`);
          kept.push({ ...found, title: title ?? found.title });
        }
      }
      return kept;
    },
  };
}

/** GitHub gives an App no role, not even the one that we write as. */
async function mayWrite(github: GitHub, login: string): Promise<boolean> {
  return isBy({ login }, (await github.self()).login) || canWrite(await github.role(login));
}
