import { unlessRefused } from "../../github/api/errors.ts";
import type { GitHub } from "../../github/types.ts";
import type { Request } from "../../session/request.ts";

const STOPPED =
  "⏹️ **Stopped.** The issue was transferred, and a run stays in the repository where it began. Ask again here.";
const WITHDRAWN = "### Withdrawn\n\nThe issue was transferred before this was answered.";

/** How our comments begin while they speak of a run that is still open, by the start of their keys. */
const OPEN = [
  { key: "run-", start: /^(?:⏳|⏸️) /u, body: STOPPED },
  { key: "ask-", start: /^(?:@\S+\s+)*### (?:May I |I have a question)/u, body: WITHDRAWN },
];

/** A transferred issue brings our comments along, but not the run that would have kept them true. */
export async function closeTransferredComments(github: GitHub, { thread, at }: Request): Promise<void> {
  const remarks = await github
    .thread(thread)
    .then((issue) => github.discussion(issue))
    .catch(unlessRefused);
  for (const { ours, body, createdAt } of remarks ?? []) {
    // A late delivery may find a run that began here.
    if (!ours || (at && Date.parse(createdAt) > Date.parse(at))) continue;
    const key = /<!-- countersign:([\w-]+) -->\s*$/.exec(body)?.[1] ?? "";
    const open = OPEN.find((kind) => key.startsWith(kind.key) && kind.start.test(body));
    if (open) await github.ensureComment({ thread }, { key, body: open.body }).catch(unlessRefused);
  }
}
