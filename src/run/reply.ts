import type { GitHub, Place } from "../github/types.ts";
import type { Request } from "../session/request.ts";

/** Where a request was made, which is where it is answered. */
export function placeOf({ thread, origin }: Request): Place {
  return origin.kind === "review-comment" ? { thread, replyTo: origin.root } : { thread };
}

export async function reply(github: GitHub, request: Request, body: string): Promise<void> {
  await github.ensureComment(placeOf(request), { key: `reply-${request.key}`, body });
}
