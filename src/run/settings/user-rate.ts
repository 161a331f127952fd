import type { RepositoryRef } from "../../github/types.ts";
import { replies } from "../../github/words/replies.ts";
import { type Intent, isUnasked, type Request } from "../../session/request.ts";
import type { Reception } from "../automatic/triggers.ts";
import { reply } from "../report/reply.ts";

/** They end or steer work that is under way, which no limit may keep anyone from. */
const NEVER_LIMITED: readonly Intent[] = ["stop", "approve", "always", "deny"];

/** Counts a person's request. One too many is refused, with one reply in each thread for as long as that lasts. */
export async function withinRate(
  { github, operator, meters }: Reception,
  repository: RepositoryRef,
  request: Request,
): Promise<boolean> {
  const most = operator.settings.limits?.user_requests_per_hour;
  if (!most || !meters || isUnasked(request) || NEVER_LIMITED.includes(request.intent)) return true;
  const { id, login } = request.author;
  const until = await meters.take(`user/${id}`, `${repository.id}/${request.key}`, [{ most, seconds: 3600 }]);
  if (until) await reply(github, request, replies.tooManyRequests(login, most, until), `rate-${id}-${until.getTime()}`);
  return !until;
}
