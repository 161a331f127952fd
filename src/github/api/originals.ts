// What GitHub holds at this moment, for decisions that cannot wait for a clone or rest on a stored copy.
import type { Origin } from "../../session/request.ts";
import type { GitHub, Original, Rename } from "../types.ts";
import type { Connection } from "./connection.ts";
import { unlessDeclined, unlessMissing } from "./errors.ts";
import { REPEATABLE } from "./http.ts";
import { ALWAYS_WHOLE, readPages } from "./pages.ts";

const EDITED = `query($id: ID!) { node(id: $id) {
  ... on Comment { lastEditedAt }
  ... on Comment { editor { login __typename } }
} }`;

export async function readOriginal(
  connection: Connection,
  thread: number,
  origin: Origin,
): Promise<Original | undefined> {
  const { octokit, at } = connection;
  const { issues, pulls } = octokit.rest;
  if (origin.kind === "thread" || origin.kind === "api") return undefined;
  if (origin.kind === "review") {
    const review = await pulls.getReview({ ...at, pull_number: thread, review_id: origin.id }).catch(unlessMissing);
    if (!review?.data.submitted_at) return undefined;
    const { user, body, state, submitted_at: createdAt } = review.data;
    return {
      author: user ?? undefined,
      body: body ?? "",
      createdAt,
      ...(state === "CHANGES_REQUESTED" && { requestsChanges: true }),
      edited: !(await isUnedited(connection, review.data)),
    };
  }

  const which = { ...at, comment_id: origin.id };
  const reading = origin.kind === "comment" ? issues.getComment(which) : pulls.getReviewComment(which);
  const comment = (await reading.catch(unlessMissing))?.data;
  if (!comment) return undefined;
  const home = "issue_url" in comment ? comment.issue_url : comment.pull_request_url;
  if (!home.endsWith(`/${thread}`)) return undefined;
  return {
    author: comment.user ?? undefined,
    body: comment.body ?? "",
    createdAt: comment.created_at,
    edited: !(await isUnedited(connection, comment)),
    root: ("in_reply_to_id" in comment && comment.in_reply_to_id) || undefined,
  };
}

/**
 * Others can edit what someone wrote, and it would still carry the author's name. REST can only rule an edit out:
 * a review has no time of change, and that of the others also moves without one. Only GraphQL can tell which.
 */
export async function isUnedited(
  connection: Connection,
  writing: { readonly node_id: string; readonly created_at?: string; readonly updated_at?: string },
): Promise<boolean> {
  if (writing.updated_at !== undefined && writing.updated_at === writing.created_at) return true;
  const edit = await readLastEdit(connection, writing.node_id);
  return edit !== undefined && edit.at === undefined;
}

export async function readLastEdit({ octokit }: Connection, id: string): ReturnType<GitHub["lastEdit"]> {
  type Node = { lastEditedAt?: string | null; editor?: { login: string; __typename: string } | null };
  const answer = await octokit.graphql<{ node: Node | null }>(EDITED, { id, ...REPEATABLE }).catch(unlessDeclined);
  const { lastEditedAt: at, editor } = answer?.node ?? {};
  if (at === undefined) return undefined;
  // GraphQL drops the suffix, without which a bot's name could be a person's.
  return { at: at ?? undefined, by: editor?.__typename === "Bot" ? `${editor.login}[bot]` : editor?.login };
}

export async function readRenames({ octokit, at }: Connection, thread: number): Promise<Rename[] | undefined> {
  const events = await readPages((page) =>
    octokit.rest.issues.listEvents({ ...at, issue_number: thread, ...page }),
  ).catch(unlessMissing);
  if (!events || events.length > ALWAYS_WHOLE) return undefined;
  return events.flatMap((event) =>
    "rename" in event && event.rename ? { at: event.created_at, by: event.actor?.login, from: event.rename.from } : [],
  );
}

export async function readDefaultFile({ octokit, at }: Connection, path: string): Promise<Uint8Array | undefined> {
  const file = (await octokit.rest.repos.getContent({ ...at, path }).catch(unlessMissing))?.data;
  if (!file || Array.isArray(file) || file.type !== "file") return undefined;
  // GitHub leaves the content of a file over 1 MB out, which must not pass for an empty file.
  const blob = file.encoding === "base64" ? file : (await octokit.rest.git.getBlob({ ...at, file_sha: file.sha })).data;
  return Buffer.from(blob.content, "base64");
}
