// GitHub notifies people of a new comment that mentions them and of a request to review, but never of an edit.
import { unlessRefused } from "../../github/api/errors.ts";
import { mention } from "../../github/words/phrases.ts";
import { isOperators, isUnasked } from "../../session/request.ts";
import type { Assignment, Job } from "../job.ts";
import { placeOf } from "./reply.ts";

/** The people who asked for the run's work. With a personal token we may be one of them, and need not be told. */
export async function requestersOf({ run, github }: Pick<Assignment, "run" | "github">): Promise<string[]> {
  const { login: self } = await github.self();
  const logins = run.requests
    .filter((request) => !isUnasked(request) && !isOperators(request) && !request.step)
    .map(({ author }) => author.login)
    // A bot's login has brackets.
    .filter((login) => login !== self && /^[\w-]+$/.test(login));
  return [...new Set(logins)];
}

/** Tells the requesters how their run ended, in the receipt's own first line. Whoever stopped it knows already. */
export async function notifyOfEnd(assignment: Assignment, receipt: { text: string; url: string }): Promise<void> {
  const { run, request, github } = assignment;
  const outcome = run.ended?.outcome;
  const people = (await requestersOf(assignment)).filter(
    (login) => outcome?.kind !== "cancelled" || outcome.by !== login,
  );
  if (people.length === 0) return;
  const body = `${mention(people)} ${receipt.text.split("\n", 1)[0]} [See the receipt](${receipt.url}).`;
  await github.ensureComment(placeOf(request), { key: `ended-${run.id}`, body }).catch(unlessRefused);
}

/** Asks the requesters to review what was pushed. GitHub refuses to ask a pull request's own author. */
export async function askForReview(job: Job): Promise<void> {
  const { run, github, thread, lease } = job;
  const { pushed } = run;
  if (!pushed) return;
  const onThread = !pushed.base && thread.pull && thread;
  const people = (await requestersOf(job)).filter((login) => !onThread || login !== onThread.author);
  if (people.length === 0) return;
  const pull = pushed.base ? run.pull : onThread || (await github.findPullRequest(pushed.branch));
  if (!pull) return;
  lease.signal.throwIfAborted();
  // One at a time, since a person who has lost access would have the whole request refused.
  for (const login of people) await github.requestReview(pull.number, login).catch(unlessRefused);
}
