import { unlessRefused } from "../github/refusal.ts";
import type { GitHub, Place } from "../github/types.ts";
import type { Request } from "../session/request.ts";

/** Where a request was made, which is where it is answered. */
export function placeOf({ thread, origin }: Request): Place {
  return origin.kind === "review-comment" ? { thread, replyTo: origin.root } : { thread };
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
