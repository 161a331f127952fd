import { withdrawals } from "../agent/ask.ts";
import { closeCalls, RUN_OVER } from "../agent/calls.ts";
import type { SessionEvent } from "../session/events.ts";
import { type Intent, isUnasked, type Request } from "../session/request.ts";
import type { Assignment } from "./job.ts";

const WORK: readonly Intent[] = ["task", "plan", "review", "triage", "retry", "compact"];

/** Journals a run's end, leaving no call open and no ask waiting. */
export async function endRun(
  { session, run }: Pick<Assignment, "session" | "run">,
  ending: SessionEvent[],
): Promise<void> {
  await closeCalls(session, RUN_OVER);
  await session.record(...withdrawals(run, "The run has ended."), ...ending);
}

/** A `stop` also withdraws the work that was waiting when it was said. A closed thread may yet be reopened and read. */
export function stopEvents({ session }: Assignment, stop: Request, inbox: readonly Request[]): SessionEvent[] {
  const before = inbox.slice(
    0,
    inbox.findIndex(({ key }) => key === stop.key),
  );
  const notices = before
    .filter(({ intent, key }) => WORK.includes(intent) && !session.handled.has(key))
    .filter((request) => !(stop.closure && isUnasked(request)))
    .map((request) => {
      const what = isUnasked(request) ? `automatic ${request.condition?.kind}` : `request by ${request.author.login}`;
      return { text: `A waiting ${what} was withdrawn too.`, request };
    });
  return [
    ...[...(stop.closure ? [{ text: `The thread was ${stop.closure}.` }] : []), ...notices].map(
      (notice): SessionEvent => ({ type: "notice", ...notice }),
    ),
    { type: "run.ended", outcome: { kind: "cancelled", by: stop.author.login }, request: stop },
  ];
}
