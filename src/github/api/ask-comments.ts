import type { AskComment } from "../../session/ask.ts";
import { oneAtATime } from "../../session/turns.ts";
import type { GitHub, NewAskComment, Thread } from "../types.ts";
import { type Comment, findKeyed, markerOf } from "./comments.ts";
import { type Connection, MAX_BODY } from "./connection.ts";
import { unlessMissing, unlessRefused } from "./errors.ts";

type Anchor = { path: string; line: number; side: "RIGHT" } | { path: string; subject_type: "file" };

interface Found {
  readonly kind: AskComment["kind"];
  readonly comment: Comment;
}

/** Writes take turns, so that two which overlap do not both create the comment. */
export function askCommentWriter(connection: Connection): GitHub["ensureAskComment"] {
  const inTurn = oneAtATime();
  return (thread, comment) => inTurn(() => ensure(connection, thread, comment));
}

export async function editComment(
  { octokit, at }: Connection,
  { kind, id }: AskComment,
  { key, body }: { key: string; body: string },
): Promise<void> {
  const edit = { ...at, comment_id: id, body: keyed(key, body) };
  const { issues, pulls } = octokit.rest;
  await (kind === "comment" ? issues.updateComment(edit) : pulls.updateReviewComment(edit)).catch(unlessMissing);
}

async function ensure(connection: Connection, thread: Thread, wanted: NewAskComment): Promise<AskComment> {
  const look = (): Promise<Found | undefined> => find(connection, thread, wanted.key);
  const { kind, comment } =
    (await look()) ?? (await connection.createOnce({ look, create: () => create(connection, thread, wanted) }));
  const posted = { thread: thread.number, kind, id: comment.id, url: comment.html_url, createdAt: comment.created_at };
  const content = { key: wanted.key, body: wanted.body(kind === "review-comment") };
  if (comment.body !== keyed(content.key, content.body)) await editComment(connection, posted, content);
  return posted;
}

async function find({ octokit, at, login }: Connection, thread: Thread, key: string): Promise<Found | undefined> {
  const { issues, pulls } = octokit.rest;
  const [self, marker, list] = [await login(), markerOf(key), { ...at, per_page: 100 }];
  const [comment, onDiff] = await Promise.all([
    findKeyed(octokit.paginate.iterator(issues.listComments, { ...list, issue_number: thread.number }), self, marker),
    thread.pull &&
      findKeyed(
        octokit.paginate.iterator(pulls.listReviewComments, { ...list, pull_number: thread.number }),
        self,
        marker,
      ),
  ]);
  return onDiff ? { kind: "review-comment", comment: onDiff } : comment && { kind: "comment", comment };
}

async function create(connection: Connection, thread: Thread, wanted: NewAskComment): Promise<Found> {
  const onDiff = await createOnDiff(connection, thread, wanted).catch(unlessRefused);
  if (onDiff) return { kind: "review-comment", comment: onDiff };
  const { octokit, at } = connection;
  const body = keyed(wanted.key, wanted.body(false));
  const { data } = await octokit.rest.issues.createComment({ ...at, issue_number: thread.number, body });
  return { kind: "comment", comment: data };
}

async function createOnDiff(
  connection: Connection,
  thread: Thread,
  wanted: NewAskComment,
): Promise<Comment | undefined> {
  if (!thread.pull || !thread.open || wanted.asConversation) return undefined;
  const anchor = await findAnchor(connection, thread, wanted.near);
  if (!anchor) return undefined;
  const { data } = await connection.octokit.rest.pulls.createReviewComment({
    ...connection.at,
    ...anchor,
    pull_number: thread.number,
    commit_id: thread.pull.head.commit,
    body: keyed(wanted.key, wanted.body(true)),
  });
  return data;
}

async function findAnchor(
  { octokit, at }: Connection,
  thread: Thread,
  near: NewAskComment["near"],
): Promise<Anchor | undefined> {
  const list = { ...at, pull_number: thread.number, per_page: 100 };
  let first: string | undefined;
  for await (const { data } of octokit.paginate.iterator(octokit.rest.pulls.listFiles, list)) {
    first ??= data[0]?.filename;
    if (!near) break;
    const { path, line } = near;
    const file = data.find(({ filename }) => filename === path);
    if (file)
      return line && showsLine(file.patch ?? "", line) ? { path, line, side: "RIGHT" } : { path, subject_type: "file" };
  }
  return first === undefined ? undefined : { path: first, subject_type: "file" };
}

/** Whether a hunk holds this line of the new file. */
function showsLine(patch: string, line: number): boolean {
  return [...patch.matchAll(/(?:^|\n)@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@/g)].some(
    ([, start, count = "1"]) => line >= Number(start) && line < Number(start) + Number(count),
  );
}

/** Other comments are cut to fit. Someone could approve an ask that was, without seeing all of it. */
function keyed(key: string, body: string): string {
  const text = `${body}\n\n${markerOf(key)}`;
  if (text.length > MAX_BODY) throw new Error("The ask is too long for a comment. Split the work into smaller steps.");
  return text;
}
