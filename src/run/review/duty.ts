import { type Asker, answer } from "../../agent/ask.ts";
import type { Outcome } from "../../session/events.ts";
import { isUnasked } from "../../session/request.ts";
import type { Duty, Reporter } from "../duty.ts";
import { examine } from "../examine.ts";
import type { Assignment } from "../job.ts";
import { StatusComment } from "../report/status-comment.ts";
import { githubTools } from "../tools/github.ts";
import { briefReview } from "./briefing.ts";
import { publishReview, reportCheck } from "./publish.ts";
import { reportSchema, reportTool } from "./report.ts";
import { survey, whyNothing } from "./survey.ts";

/** A read-only look at a pull request, which ends in one review and a check run. */
export const reviewDuty: Duty = {
  async perform(job, { signal }, asker) {
    const { thread, run, config, github, request } = job;
    if (run.worked) return run.worked;
    const nothing = (reason: string): Outcome => ({
      kind: "finished",
      summary: `Nothing to review: ${reason}`,
      ...(request.condition && { skipped: true }),
    });
    if (!thread.pull) return nothing("this is an issue. Ask on a pull request.");
    if (!thread.open) return nothing("the pull request is closed.");
    const base = thread.pull.base.commit;
    const found = await survey(job, base);
    const reason = whyNothing(found);
    if (reason) return nothing(reason);

    return examine(job, {
      agent: "review",
      model: config.commands.get("review")?.model,
      tools: [...githubTools(github), reportTool()],
      asker: request.condition ? nobody(job) : asker,
      signal,
      brief: (agent) => briefReview(job, agent, found, base),
    });
  },

  async deliver(job) {
    const { run, thread } = job;
    const outcome = run.ended?.outcome;
    if (!thread.pull || isSettled(job)) return undefined;
    if (outcome?.kind === "finished") {
      await publishReview(job, reportSchema.parse(outcome.result), thread.pull.base.commit);
    } else {
      const summary = "Nothing was posted. Comment `/agent review` to try again.";
      await reportCheck(job, { conclusion: "neutral", title: "The review did not finish", summary });
    }
    return undefined;
  },

  reporter: (assignment) => (assignment.request.condition ? onlyTrouble(assignment) : new StatusComment(assignment)),
};

/** An ask would let a pull request's author call on the approvers, and hold up every request behind it. */
function nobody(assignment: Assignment): Asker {
  const text = "An automatic review asks nobody.";
  return { wait: ({ ask }) => answer(assignment, ask.id, { verdict: "withdrawn", text }) };
}

/** Whether the review was posted, dropped or not needed. */
function isSettled({ run }: Assignment): boolean {
  const outcome = run.ended?.outcome;
  if (outcome?.kind !== "finished") return false;
  return outcome.result === undefined || run.all("review.posted").length + run.all("review.dropped").length > 0;
}

/** Nobody waits for an answer to an automatic review, so it has a receipt only when it went wrong. */
function onlyTrouble(assignment: Assignment): Reporter {
  return {
    async finish(delivery) {
      const closed = assignment.run.all("run.ended").some(({ request }) => request?.closure);
      // A person's waiting request may have been withdrawn with it, and that is owed a receipt.
      const owed = assignment.run.all("notice").some(({ request }) => request && !isUnasked(request));
      if (owed || (!closed && !isSettled(assignment))) await new StatusComment(assignment).finish(delivery);
    },
    async close() {},
  };
}
