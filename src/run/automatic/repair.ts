// The bounds on repairing the agent's own pull requests unasked.
import { isOwnPull } from "../../github/ownership.ts";
import type { GitHub, Thread } from "../../github/types.ts";
import { replies } from "../../github/words/replies.ts";
import type { Entry } from "../../session/events.ts";
import { type Intent, isUnasked, type Request } from "../../session/request.ts";
import { reply } from "../report/reply.ts";

const ASKING_FOR_WORK: readonly Intent[] = ["task", "plan", "retry"];

/** The pull request, if it is ours, is open, and has not moved on from the commit whose checks failed. */
export async function pullToRepair(github: GitHub, number: number, head: string): Promise<Thread | undefined> {
  const [thread, { login }] = await Promise.all([github.thread(number), github.self()]);
  return thread.open && thread.pull?.head.commit === head && isOwnPull(thread, login) ? thread : undefined;
}

/** Whether this is a repair that has lost its point while it waited for its turn. */
export async function isStaleRepair(github: GitHub, { thread, condition }: Request): Promise<boolean> {
  return condition?.kind === "repair" && !(await pullToRepair(github, thread, condition.head));
}

/** Whether the journal leaves room for this repair. When the attempts are used up, the thread is told once. */
export async function mayRepair(
  github: GitHub,
  repair: Request,
  { journal, attempts }: { journal: readonly Entry[]; attempts: number },
): Promise<boolean> {
  const requests = journal.flatMap((entry) => ("request" in entry && entry.request) || []);
  if (requests.some(({ key }) => key === repair.key)) return false;
  // A repair would put back what a person has just taken out.
  const head = repair.condition?.kind === "repair" && repair.condition.head;
  if (journal.some((entry) => entry.type === "reversal.done" && entry.action === "undo" && entry.commit === head))
    return false;
  const asked = requests.findLastIndex((request) => !isUnasked(request) && ASKING_FOR_WORK.includes(request.intent));
  const since = requests.slice(asked + 1).filter(({ condition }) => condition?.kind === "repair");
  const made = new Set(since.map(({ key }) => key));
  if (made.size < attempts) return true;
  await reply(github, repair, replies.stoppedRepairing(made.size), `stopped-${since[0]?.key}`);
  return false;
}
