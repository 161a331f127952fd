import { randomUUID } from "node:crypto";
import { isRefusal } from "../github/api/errors.ts";
import { rateLimitIn } from "../github/api/rate-limit.ts";
import { replies } from "../github/words/replies.ts";
import { RETRIES } from "../session/outage.ts";
import { isUnasked, isUrgent, type Request } from "../session/request.ts";
import type { Run } from "../session/run.ts";
import { Session } from "../session/session.ts";
import { recheck } from "./asks/recheck.ts";
import { isStaleRepair } from "./automatic/repair.ts";
import { baseRefusal } from "./base-branch.ts";
import { abandon, carryOut } from "./carry-out.ts";
import { onOwnThread } from "./controls/fork.ts";
import { remember } from "./controls/remember.ts";
import { reverse } from "./controls/undo.ts";
import { DUTIES } from "./duties.ts";
import { workFolder } from "./folder.ts";
import { waiting } from "./inbox.ts";
import type { Assignment, Desk, Workshop } from "./job.ts";
import { tendParked } from "./parked.ts";
import type { Attended, Lease } from "./ports.ts";
import { notice } from "./prepare.ts";
import { continues, inheritance } from "./publish/kept-work.ts";
import { tell } from "./report/reply.ts";
import { ownerRefusal } from "./settings/limits.ts";

/** Works until the inbox is empty and the run is closed, the run parks or is left for another, or GitHub bids it wait. */
export async function attend(workshop: Workshop, lease: Lease): Promise<Attended> {
  const desk: Desk = { ...workshop, lease, session: await Session.open(lease.journal) };
  lease.show?.(desk.session);
  try {
    return await workThrough(desk);
  } catch (error) {
    const limit = rateLimitIn(error);
    if (!limit) throw error;
    const { session, log } = desk;
    const until = limit.until.toISOString();
    log.info({ until }, "The session waits for GitHub's rate limit");
    if (session.run && !session.run.closed) await session.record({ type: "run.setback", error: limit.message, until });
    // A request that has not been looked at would wake the session at once.
    await lease.inbox.pending();
    return { wakeAt: limit.until };
  }
}

async function workThrough(desk: Desk): Promise<Attended> {
  const { lease } = desk;
  const objection = desk.distrustsJournal && (await recheck(desk));
  if (objection && desk.session.run) await abandon(assign(desk, desk.session.run), objection);
  for (;;) {
    lease.signal.throwIfAborted();
    const { run } = desk.session;
    if (run && !run.closed) {
      if (lease.leaving?.aborted) return { left: "begun" };
      const wakeAt = await advance(assign(desk, run));
      if (wakeAt) return { wakeAt };
      if (lease.errand && !run.ended) return { left: run.start ? "begun" : "waiting" };
      continue;
    }

    const requests = await waiting(desk);
    const [request] = requests;
    if (!request) return {};
    if (lease.leaving?.aborted || (lease.errand && !isErrand(requests))) return { left: "waiting" };
    const placed = await onOwnThread(desk, request);
    const answer = placed && (await take(desk, placed));
    if (answer) await tell(desk, placed, answer);
    await lease.inbox.settle(request.key);
  }
}

/** Whether the first request cannot wait for a turn. Work is taken up when a `stop` follows it, only to be stopped. */
function isErrand(requests: readonly Request[]): boolean {
  return requests.some((request, index) => (index === 0 ? isUrgent(request) : request.intent === "stop"));
}

/** Resolves to when the run's next ask expires, if it stays parked. */
async function advance(assignment: Assignment): Promise<Date | undefined> {
  const { run, lease, session } = assignment;
  try {
    for (const { reason } of session.revoked) await notice(assignment, reason);
    const refusal = ownerRefusal(assignment.operator, lease.repository);
    if (refusal) await abandon(assignment, refusal);
    else if (run.parked || (lease.errand && !run.ended)) return await tendParked(assignment);
    else await carryOut(assignment);
  } catch (error) {
    lease.signal.throwIfAborted();
    lease.leaving?.throwIfAborted();
    if (rateLimitIn(error)) throw error;
    const { message } = error as Error;
    await session.record({ type: "run.setback", error: message });
    if (run.stalls.setbacks < RETRIES && !isRefusal(error)) throw error;
    await abandon(assignment, message);
  }
  return undefined;
}

function assign(desk: Desk, run: Run): Assignment {
  const [request] = run.requests;
  if (!request) throw new Error(`Run ${run.id} was not started from GitHub.`);
  return {
    ...desk,
    run,
    request: { ...request, thread: run.thread ?? request.thread },
    folder: workFolder(desk, `${run.id}-${randomUUID()}`),
  };
}

/** Acts on a request that finds the session idle. Resolves to the answer, unless it has begun a run. */
async function take(desk: Desk, request: Request): Promise<string | undefined> {
  const { session } = desk;
  if (request.closure || request.bare || (await isStaleRepair(desk.github, request))) return undefined;
  const refusal = ownerRefusal(desk.operator, desk.lease.repository);
  if (refusal) return isUnasked(request) ? undefined : refusal;
  const wrongBase = await baseRefusal(desk, request);
  if (wrongBase) return wrongBase;
  if (DUTIES[request.intent]) {
    const { kept } = session;
    // It would start without the work that waits for a person's word, which would then be lost.
    if (kept && request.condition?.kind === "repair") return undefined;
    await session.startRun({ request, ...(kept && continues(request, kept) && inheritance(kept)) });
    return undefined;
  }
  switch (request.intent) {
    case "retry": {
      const last = session.retryable;
      if (!last?.task) return replies.nothingToRetry();
      await session.startRun({ request, ...(last.undelivered && inheritance(last)) });
      return undefined;
    }
    case "reset":
      await session.record({ type: "history.reset" });
      return replies.wasReset();
    case "stop":
      return replies.nothingToStop();
    case "approve":
    case "always":
    case "deny":
      return replies.whichAsk([], request.ask);
    case "undo":
    case "redo":
      return reverse(desk, request, request.intent);
    case "remember":
      return remember(desk, request);
    default:
      return replies.unsupported(request.intent);
  }
}
