import type { Origin } from "../../session/request.ts";
import { truncate } from "../text/markdown.ts";
import type { GitHub, Place } from "../types.ts";
import { type Connection, isBy, MAX_BODY, yielding } from "./connection.ts";
import { unlessMissing } from "./errors.ts";
import { REPEATABLE } from "./http.ts";
import { RateLimited } from "./rate-limit.ts";

export interface Comment {
  readonly id: number;
  readonly html_url: string;
  readonly created_at: string;
  readonly body?: string | undefined;
  readonly user: { readonly login: string } | null;
}

/** The same calls, for a conversation or for a review thread. */
interface Endpoints {
  list(): AsyncIterable<{ data: Comment[] }>;
  create(body: string): Promise<{ data: Comment }>;
  edit(id: number, body: string): Promise<{ data: Comment }>;
  remove(id: number): Promise<unknown>;
}

/** Writes keyed comments. It remembers what it wrote, so an edit costs one request and a repeat costs none. */
export function commentWriter(connection: Connection): GitHub["ensureComment"] {
  const latest = new Map<string, Promise<Comment | undefined>>();

  return async (place, { key, body, courtesy }) => {
    const marker = markerOf(key);
    const text = `${truncate(body, MAX_BODY - marker.length - 2)}\n\n${marker}`;
    const slot = `${place.thread}/${place.replyTo}/${key}`;
    // Writes to one comment take turns, so that it is created once and the last one stands.
    const before = Promise.resolve(latest.get(slot));
    const written = before.then((known) =>
      write(courtesy ? yielding(connection) : connection, place, marker, text, known),
    );
    // A write that failed may have arrived all the same, so the next one looks again.
    latest.set(
      slot,
      written.catch((error) => (error instanceof RateLimited && courtesy ? before.then(unsure) : undefined)),
    );
    const { id, html_url } = await written;
    return { id, url: html_url };
  };
}

/** Progress that gave way leaves the comment where it was, which is not worth a search. */
function unsure(comment: Comment | undefined): Comment | undefined {
  return comment && { ...comment, body: undefined };
}

async function write(
  connection: Connection,
  place: Place,
  marker: string,
  text: string,
  known: Comment | undefined,
): Promise<Comment> {
  const endpoints = endpointsFor(connection, place);
  const look = async (): Promise<Comment | undefined> => findKeyed(endpoints.list(), await connection.login(), marker);

  const existing = known ?? (await look());
  if (existing?.body === text) return existing;
  const edited = existing && (await endpoints.edit(existing.id, text).catch(unlessMissing));
  if (edited) return edited.data;
  // Another process may already have replaced the deleted comment that we remembered.
  if (known) return write(connection, place, marker, text, undefined);
  return connection.createOnce({ look, create: async () => (await endpoints.create(text)).data });
}

/** A POST whose worker gave up on it, or died, can still land after the next attempt has looked for it in vain. */
export async function removeDuplicates(connection: Connection, place: Place, used: readonly number[]): Promise<void> {
  const endpoints = endpointsFor(connection, place);
  const login = await connection.login();
  const byKey = new Map<string, number[]>();
  for await (const { data } of endpoints.list()) {
    for (const { id, user, body = "" } of data) {
      if (!isBy(user, login) || !endsInKey(body)) continue;
      const marker = body.slice(body.lastIndexOf("<!--")).trimEnd();
      byKey.set(marker, [...(byKey.get(marker) ?? []), id]);
    }
  }
  for (const ids of byKey.values()) {
    const kept = ids.find((id) => used.includes(id)) ?? ids[0];
    for (const id of ids) if (id !== kept) await endpoints.remove(id).catch(unlessMissing);
  }
}

export function markerOf(key: string): string {
  return `<!-- countersign:${encodeURIComponent(key)} -->`;
}

/** Whether a text ends in a key. A quote-reply copies one too, but inside its quotation. */
export function endsInKey(body: string): boolean {
  const text = body.trimEnd();
  const line = text.slice(text.lastIndexOf("\n") + 1).trimStart();
  return !line.startsWith(">") && /^<!-- countersign:\S* -->$/.test(line.slice(line.lastIndexOf("<!--")));
}

/** Anyone can copy a key, and outside text that we repeat may hold one. Only we write the end of our own comments. */
export async function findKeyed(
  pages: AsyncIterable<{ data: Comment[] }>,
  login: string,
  marker: string,
): Promise<Comment | undefined> {
  for await (const { data } of pages) {
    const found = data.find(({ user, body }) => isBy(user, login) && body?.trimEnd().endsWith(marker));
    if (found) return found;
  }
  return undefined;
}

function endpointsFor({ octokit, at }: Connection, { thread, replyTo }: Place): Endpoints {
  const { issues, pulls } = octokit.rest;
  if (replyTo === undefined) {
    const issue = { ...at, issue_number: thread };
    return {
      list: () => octokit.paginate.iterator(issues.listComments, { ...issue, per_page: 100 }),
      create: (body) => issues.createComment({ ...issue, body }),
      edit: (id, body) => issues.updateComment({ ...at, comment_id: id, body }),
      remove: (id) => issues.deleteComment({ ...at, comment_id: id }),
    };
  }
  const pull = { ...at, pull_number: thread };
  return {
    async *list() {
      for await (const { data } of octokit.paginate.iterator(pulls.listReviewComments, { ...pull, per_page: 100 })) {
        yield { data: data.filter((comment) => comment.in_reply_to_id === replyTo) };
      }
    },
    create: (body) => pulls.createReplyForReviewComment({ ...pull, comment_id: replyTo, body }),
    edit: (id, body) => pulls.updateReviewComment({ ...at, comment_id: id, body }),
    remove: (id) => pulls.deleteReviewComment({ ...at, comment_id: id }),
  };
}

/** A courtesy, so it never fails: the thread may be locked or the comment gone. REST cannot react to a review. */
export async function react({ octokit, at }: Connection, thread: number, origin: Origin): Promise<void> {
  const { reactions } = octokit.rest;
  const eyes = { ...at, content: "eyes", ...REPEATABLE } as const;
  try {
    if (origin.kind === "thread") await reactions.createForIssue({ ...eyes, issue_number: thread });
    if (origin.kind === "comment") await reactions.createForIssueComment({ ...eyes, comment_id: origin.id });
    if (origin.kind === "review-comment") {
      await reactions.createForPullRequestReviewComment({ ...eyes, comment_id: origin.id });
    }
  } catch {
    // The status comment acknowledges the request as well, and reports a fault that lasts.
  }
}
