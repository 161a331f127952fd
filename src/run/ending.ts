import { withdrawals } from "../agent/ask.ts";
import { closeCalls, RUN_OVER } from "../agent/calls.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Request } from "../session/request.ts";
import type { Assignment } from "./job.ts";

/** Journals a run's end, leaving no call open and no ask waiting. */
export async function endRun(
  { session, run }: Pick<Assignment, "session" | "run">,
  ending: SessionEvent[],
): Promise<void> {
  await closeCalls(session, RUN_OVER);
  await session.record(...withdrawals(run, "The run has ended."), ...ending);
}

/** A `stop` also withdraws the tasks that were waiting when it was said. */
export function stopEvents({ session }: Assignment, stop: Request, inbox: readonly Request[]): SessionEvent[] {
  const before = inbox.slice(
    0,
    inbox.findIndex(({ key }) => key === stop.key),
  );
  const notices = before
    .filter(({ intent, key }) => intent === "task" && !session.handled.has(key))
    .map((request) => ({ text: `A waiting request by ${request.author.login} was withdrawn too.`, request }));
  return [
    ...[...(stop.closure ? [{ text: `The thread was ${stop.closure}.` }] : []), ...notices].map(
      (notice): SessionEvent => ({ type: "notice", ...notice }),
    ),
    { type: "run.ended", outcome: { kind: "cancelled", by: stop.author.login }, request: stop },
  ];
}
