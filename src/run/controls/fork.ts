import { isRefusal } from "../../github/api/errors.ts";
import { inert } from "../../github/text/markdown.ts";
import type { Entry, EventOf, SessionEvent } from "../../session/events.ts";
import type { Journal } from "../../session/journal.ts";
import { NO_THREAD, OPERATOR, type Request } from "../../session/request.ts";
import { Session } from "../../session/session.ts";
import { Disclosure } from "../../transcript/disclosure.ts";
import { endRun } from "../ending.ts";
import type { Desk } from "../job.ts";
import { tell } from "../report/reply.ts";

const MAX_TITLE_CHARS = 200;

const REMARK =
  "This session has been forked. You now work apart from the original, on a branch of your own, from what had been pushed by this point.";

type Source = Pick<EventOf<"session.forked">, "session" | "thread">;

/** The entries that follow the first `position` of a journal in its fork. A run that the fork cuts short is closed. */
export async function forkEntries(journal: readonly Entry[], position: number, source: Source): Promise<Entry[]> {
  const copied = journal.slice(0, position);
  const added: Entry[] = [];
  const noBlobs = (): Promise<never> => Promise.reject(new Error("A fork takes no checkpoint along."));
  const draft: Journal = {
    read: async () => copied,
    append: async (entries) => void added.push(...entries),
    putBlob: noBlobs,
    getBlob: noBlobs,
  };
  const session = await Session.open(draft);
  const { run } = session;
  const thread = run?.thread ?? source.thread;

  if (run && !run.closed) {
    const stop: SessionEvent = { type: "run.ended", outcome: { kind: "cancelled", by: OPERATOR.login } };
    await endRun({ session, run }, [...(run.ended ? [] : [stop]), { type: "run.closed" }]);
  }
  // What the original touched or lost after this point may already stand in the copy.
  const touched = new Disclosure(journal).restriction;
  const deletions = journal
    .slice(position)
    .flatMap(({ v, position, at, ...event }) => (event.type === "comment.deleted" ? [event] : []));
  await session.record(
    ...(touched ? [{ type: "session.restricted", touched } as const] : []),
    ...deletions,
    { type: "session.forked", session: source.session, until: position, thread, start: lastState(copied) },
    { type: "message", text: REMARK, synthetic: true },
  );
  return added;
}

/** The commit that the session last worked on or pushed. */
function lastState(entries: readonly Entry[]): EventOf<"session.forked">["start"] {
  let state: EventOf<"session.forked">["start"];
  for (const entry of entries) {
    if (entry.type === "run.prepared" && entry.start) state = { commit: entry.start.commit, fork: entry.start.fork };
    if (entry.type === "commit.pushed" || entry.type === "reversal.done") {
      if (entry.commit) state = { commit: entry.commit };
    }
  }
  return state;
}

/**
 * A fork gets an issue of its own with its first work, so that its branch, asks and receipts never mix with the
 * original's. Resolves to the request on its thread, or to nothing once it has been told that there can be none.
 */
export async function onOwnThread(desk: Desk, request: Request): Promise<Request | undefined> {
  const { session, github, lease } = desk;
  const { forked } = session;
  if (!forked || request.thread !== NO_THREAD || request.intent === "stop") return request;
  if (session.retryable?.thread) return { ...request, thread: session.retryable.thread };
  try {
    const { title } = await github.thread(forked.thread);
    const thread = await github.ensureIssue({
      key: `fork-${lease.session}`,
      title: `Fork of #${forked.thread}: ${inert([...title].slice(0, MAX_TITLE_CHARS).join(""))}`,
      body: `The operator has forked my session on #${forked.thread}. The fork works here, on a branch of its own, and takes commands like any other thread.`,
    });
    await lease.follow(thread);
    return { ...request, thread };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await tell(desk, request, `A fork needs an issue of its own, and GitHub refused it: ${(error as Error).message}`);
    return undefined;
  }
}
