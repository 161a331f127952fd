// An issue that leaves its repository, or arrives from another.
import { z } from "zod";
import type { Request } from "../../session/request.ts";
import { GHOST } from "../api/threads.ts";
import type { Trigger } from "../types.ts";
import { reader, text, time } from "./payload.ts";

const onIssue = z.object({
  issue: z.object({ number: z.number().int().positive(), html_url: text, updated_at: time }),
});
const arrival = z.object({ changes: z.object({ old_issue: z.object({}) }) });

/** Gives `undefined` for any other event. A transferred issue is announced as opened, but its description is not new. */
export function parseTransfer(event: string, payload: unknown, slug: string): Trigger | undefined {
  const closure = event === "issues.transferred" ? "transferred" : event === "issues.deleted" ? "deleted" : undefined;
  if (!closure && !(event === "issues.opened" && arrival.safeParse(payload).success)) return undefined;

  return reader(onIssue, ({ issue: { number, html_url: url, updated_at: at } }, { repository, sender }): Trigger => {
    const author = { login: sender?.login ?? GHOST, id: sender?.id ?? 0 };
    const request: Request = {
      key: `${closure ?? "arrived"}-${repository.id}-${number}`,
      intent: "stop",
      text: "",
      author,
      thread: number,
      origin: { kind: "thread", url },
      ...(closure ? { closure } : { condition: { kind: "transfer" }, ...(at && { at }) }),
    };
    const deed = closure ? `${closure} #${number}` : `transferred #${number} here`;
    return { kind: "request", repository, request, reason: `${author.login} ${deed}.` };
  })(payload, slug);
}
