import { randomUUID } from "node:crypto";
import { isRefusal } from "../github/refusal.ts";
import { replies } from "../github/replies.ts";
import type { Request } from "../session/request.ts";
import type { Run } from "../session/run.ts";
import { Session } from "../session/session.ts";
import { abandon, carryOut } from "./carry-out.ts";
import { DUTIES } from "./duties.ts";
import { workFolder } from "./folder.ts";
import { onOwnThread } from "./fork.ts";
import { waiting } from "./inbox.ts";
import type { Assignment, Desk, Workshop } from "./job.ts";
import { tendParked } from "./parked.ts";
import type { Attended, Lease } from "./ports.ts";
import { notice } from "./prepare.ts";
import { recheck } from "./recheck.ts";
import { remember } from "./remember.ts";
import { isStaleRepair } from "./repair.ts";
import { tell } from "./reply.ts";
import { reverse } from "./undo.ts";

/** The queue doubles its pause from a second, so this rides out an outage of about a quarter of an hour. */
const MAX_SETBACKS = 11;

/** Works until the session's inbox is empty and its run is closed, or until the run parks. */
export async function attend(workshop: Workshop, lease: Lease): Promise<Attended> {
  const desk: Desk = { ...workshop, lease, session: await Session.open(lease.journal) };
  lease.show?.(desk.session);
  const objection = desk.distrustsJournal && (await recheck(desk));
  if (objection && desk.session.run) await abandon(assign(desk, desk.session.run), objection);
  for (;;) {
    lease.signal.throwIfAborted();
    const { run } = desk.session;
    if (run && !run.closed) {
      const wakeAt = await advance(assign(desk, run));
      if (wakeAt) return { wakeAt };
      continue;
    }

    const [request] = await waiting(desk);
    if (!request) return {};
    const placed = await onOwnThread(desk, request);
    const answer = placed && (await take(desk, placed));
    if (answer) await tell(desk, placed, answer);
    await lease.inbox.settle(request.key);
  }
}

/** Resolves to when the run's next ask expires, if it stays parked. */
async function advance(assignment: Assignment): Promise<Date | undefined> {
  const { run, lease, session } = assignment;
  try {
    for (const { reason } of session.revoked) await notice(assignment, reason);
    if (run.parked) return await tendParked(assignment);
    await carryOut(assignment);
  } catch (error) {
    lease.signal.throwIfAborted();
    const { message } = error as Error;
    await session.record({ type: "run.setback", error: message });
    if (run.stalls.setbacks < MAX_SETBACKS && !isRefusal(error)) throw error;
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
  if (DUTIES[request.intent]) {
    await session.startRun({ request });
    return undefined;
  }
  switch (request.intent) {
    case "retry": {
      const last = session.retryable;
      if (!last?.task) return replies.nothingToRetry();
      await session.startRun({ request, inherits: last.undelivered || undefined });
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
