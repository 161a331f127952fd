import { isVerdict } from "../github/events/command.ts";
import { replies } from "../github/words/replies.ts";
import { isOperators, isUnasked } from "../session/request.ts";
import { expiryOf, ThreadAsks } from "./asks/thread-asks.ts";
import { endRun, stopEvents } from "./ending.ts";
import { findStop, waiting } from "./inbox.ts";
import type { Assignment } from "./job.ts";
import { prepare } from "./prepare.ts";
import { reply } from "./report/reply.ts";
import { StatusComment } from "./report/status-comment.ts";

/** Hears what has arrived for a run that is not at work, without a sandbox. Resolves to when its next ask expires, if it stays. */
export async function tendParked(assignment: Assignment): Promise<Date | undefined> {
  const { run, session, github } = assignment;
  const requests = await waiting(assignment);
  const stop = await findStop(assignment, requests);
  if (stop) {
    await endRun(assignment, stopEvents(assignment, stop, requests));
    return undefined;
  }

  // On an errand, the run may not have had its first turn yet.
  if (!run.start) return undefined;

  const job = await prepare(assignment);
  await new ThreadAsks(job).review(requests);
  if (!run.parked) return undefined;
  if (!run.aside) await new StatusComment(assignment).showParked();

  for (const request of requests) {
    if (session.handled.has(request.key) || request.closure || isUnasked(request) || isVerdict(request.intent))
      continue;
    if (isOperators(request) || request.bare) continue;
    await reply(github, request, replies.queued(run.pendingAsks), `queued-${request.key}`);
  }
  return new Date(Math.min(...run.pendingAsks.map((state) => expiryOf(job, state).getTime())));
}
