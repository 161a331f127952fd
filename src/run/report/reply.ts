import { unlessRefused } from "../../github/api/errors.ts";
import type { GitHub, Place } from "../../github/types.ts";
import { isOperators, type Request } from "../../session/request.ts";
import type { Desk } from "../job.ts";

/** Where a request was made, which is where it is answered. */
export function placeOf({ thread, origin }: Request): Place {
  return origin.kind === "review-comment" ? { thread, replyTo: origin.root } : { thread };
}

/** Answers a request that begins no run. The operator reads the journal, and the thread hears only of its branch. */
export async function tell({ github, session }: Desk, request: Request, text: string): Promise<void> {
  if (!isOperators(request)) return reply(github, request, text);
  if (request.intent === "undo" || request.intent === "redo") {
    await reply(github, request, `The operator asked for this through the API.\n\n${text}`);
  }
  await session.record({ type: "notice", text, request });
}

/** A thread that is locked or gone gets no reply, and holds nothing up. */
export async function reply(
  github: GitHub,
  request: Request,
  body: string,
  key = `reply-${request.key}`,
): Promise<void> {
  await github.ensureComment(placeOf(request), { key, body }).catch(unlessRefused);
}
