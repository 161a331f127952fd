// Has a session forget the comments that people delete.
import { statusOf } from "../github/api/errors.ts";
import type { GitHub, Remark } from "../github/types.ts";
import { anchorOf, commentsIn, type Quoted } from "../session/comments.ts";
import type { Entry, EventOf } from "../session/events.ts";
import { NO_THREAD } from "../session/request.ts";
import type { Session } from "../session/session.ts";
import { quoteRemark } from "./briefing/quotes.ts";
import type { Job } from "./job.ts";

/** A submitted review cannot be deleted, and a description goes only with its thread. */
const DELETABLE = /\/(?:issues|pull)\/(\d+)#(issuecomment-|discussion_r)(\d+)$/;

type Held = Quoted & { readonly position: number };

/** For the comment that a webhook names. An older journal knows it only by its words, which are in `text`. */
export async function forgetComment(session: Session, { url, text }: Required<Quoted>): Promise<void> {
  const words = wordsOf({
    kind: "comment",
    id: 0,
    node: "",
    url,
    author: "author",
    ours: false,
    body: text,
    createdAt: "",
  });
  const isIt = (held: Held): boolean => (held.url ? anchorOf(held.url) === anchorOf(url) : held.text === words);
  await session.record(...deletions(session.entries, heldComments(session.entries).filter(isIt)));
}

/** Looks for deletions that no webhook told of: the Action hears of none, and nor does a fork or another thread. */
export async function forgetDeletedComments({ session, run, github }: Job): Promise<void> {
  // The model has read nothing yet, or will read only what is fetched afresh.
  if (run.aside ? !run.briefed : !session.entries.some(({ type }) => type === "message")) return;
  const held = heldComments(session.entries).filter(({ url }) => !url || DELETABLE.test(url));
  const own = session.entries.flatMap((entry) => (entry.type === "run.started" && entry.request?.thread) || []);
  const threads = new Set(held.flatMap(({ url }) => (url ? Number(DELETABLE.exec(url)?.[1]) : own)));
  const remarks: Remark[] = [];
  for (const thread of threads) if (thread !== NO_THREAD) remarks.push(...(await discussionOf(github, thread)));

  const [anchors, texts] = [new Set(remarks.map(({ url }) => anchorOf(url))), new Set(remarks.map(wordsOf))];
  const missing = held.filter(({ url, text }) => (url ? !anchors.has(anchorOf(url)) : !texts.has(text)));
  // The listing of a very long thread has a gap.
  const standing = new Set<string | undefined>();
  for (const url of new Set(missing.flatMap(({ url }) => url ?? []))) if (await stands(github, url)) standing.add(url);
  const gone = missing.filter(({ url }) => !standing.has(url));
  await session.record(...deletions(session.entries, gone));
}

/** The comments in a journal that no later entry has deleted. */
function heldComments(entries: readonly Entry[]): Held[] {
  let held: Held[] = [];
  for (const entry of entries) {
    held.push(...commentsIn(entry).map((quoted) => ({ ...quoted, position: entry.position })));
    if (entry.type !== "comment.deleted") continue;
    held = held.filter(({ url, text }) => anchorOf(url) !== anchorOf(entry.url) || !entry.texts.includes(text));
  }
  return held;
}

function deletions(entries: readonly Entry[], gone: readonly Held[]): EventOf<"comment.deleted">[] {
  const summarisedAt = entries.findLast(({ type }) => type === "history.summarised")?.position ?? 0;
  const requests = new Set(entries.map((entry) => "request" in entry && anchorOf(entry.request?.origin.url)));
  return [...new Set(gone.map(({ url }) => anchorOf(url)))].map((anchor) => {
    const wordings = gone.filter(({ url }) => anchorOf(url) === anchor);
    return {
      type: "comment.deleted",
      url: wordings[0]?.url,
      texts: [...new Set(wordings.map(({ text }) => text))],
      ...(anchor && requests.has(anchor) && { requested: true }),
      ...(wordings.some(({ position }) => position < summarisedAt) && { summarised: true }),
    };
  });
}

/** As a briefing would quote it. */
function wordsOf(remark: Remark): string | undefined {
  return commentsIn({ type: "message", text: quoteRemark(remark, new Set()).text })[0]?.text;
}

async function discussionOf(github: GitHub, number: number): Promise<Remark[]> {
  return (await github.thread(number).then(github.discussion).catch(unlessGone)) ?? [];
}

async function stands(github: GitHub, url: string): Promise<boolean> {
  const [, thread, anchor, digits] = DELETABLE.exec(url) ?? [];
  const id = Number(digits);
  const origin =
    anchor === "issuecomment-"
      ? ({ kind: "comment", id, url } as const)
      : ({ kind: "review-comment", id, url, root: id, path: "", hunk: "" } as const);
  return (await github.original(Number(thread), origin).catch(unlessGone)) !== undefined;
}

function unlessGone(error: unknown): undefined {
  if (statusOf(error) !== 404 && statusOf(error) !== 410) throw error;
  return undefined;
}
