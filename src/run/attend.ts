import { replies } from "../github/replies.ts";
import type { Request } from "../session/request.ts";
import { Session } from "../session/session.ts";
import { carryOut } from "./carry-out.ts";
import { waiting } from "./inbox.ts";
import type { Desk, Workshop } from "./job.ts";
import type { Attended, Lease } from "./ports.ts";
import { reply } from "./reply.ts";

/** Finishes the session's open run, if it has one, then works through its inbox. */
export async function attend(workshop: Workshop, lease: Lease): Promise<Attended> {
  const desk: Desk = { ...workshop, lease, session: await Session.open(lease.journal) };
  for (;;) {
    lease.signal.throwIfAborted();
    const { run } = desk.session;
    if (run && !run.closed) await carryOut(desk, run);

    const [request] = await waiting(desk);
    if (!request) return {};
    const answer = await take(desk, request);
    if (answer) await reply(desk.github, request, answer);
    await lease.inbox.settle(request.key);
  }
}

/** Acts on a request that finds the session idle. Resolves to the answer, unless it has begun a run. */
async function take({ session }: Desk, request: Request): Promise<string | undefined> {
  switch (request.intent) {
    case "task":
      await session.startRun({ request });
      return undefined;
    case "retry": {
      const last = session.run;
      if (!last?.task) return replies.nothingToRetry();
      await session.startRun({ request, inherits: last.change && !last.pushed ? true : undefined });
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
      return replies.nothingToAnswer();
    default:
      return replies.unsupported(request.intent);
  }
}
