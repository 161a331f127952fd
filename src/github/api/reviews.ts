import { code, truncate } from "../text/markdown.ts";
import { markerOf } from "./comments.ts";
import { type Connection, isBy, MAX_BODY } from "./connection.ts";
import { statusOf, unlessMissing } from "./errors.ts";

export interface NewReview {
  readonly key: string;
  readonly commit: string;
  readonly body: string;
  readonly comments: readonly LineComment[];
}

/** On lines of the new file, which must lie in one hunk. */
export interface LineComment {
  readonly path: string;
  readonly line: number;
  readonly startLine?: number | undefined;
  readonly body: string;
}

export interface PostedReview {
  readonly id: number;
  readonly url: string;
  readonly key: string;
  readonly body: string;
  /** False when GitHub refused an anchor, and the comments are in the body. */
  readonly inline: boolean;
}

interface Review {
  readonly id: number;
  readonly html_url: string;
  readonly state: string;
  readonly body: string;
}

const DISPLACED = "GitHub would not place these comments on the diff:";

export async function ensureReview(connection: Connection, pull: number, wanted: NewReview): Promise<PostedReview> {
  const { octokit, at, createOnce } = connection;
  const { key, commit, body, comments } = wanted;
  const where = { ...at, pull_number: pull };
  const among = (reviews: readonly Review[]): PostedReview | undefined =>
    reviews.flatMap(posted).find((review) => review.key === key);

  const ours = await listOurs(connection, pull);
  const known = among(ours);
  if (known) return known;
  // An account can have one pending review, and no other until that is gone. A person's is their own draft.
  const isBot = (await connection.login()).endsWith("[bot]");
  for (const { id } of ours.filter(({ state }) => isBot && state === "PENDING")) {
    await octokit.rest.pulls.deletePendingReview({ ...where, review_id: id }).catch(unlessMissing);
  }

  const marker = markerOf(key);
  const submit = (text: string, inline: readonly LineComment[]): Promise<PostedReview> =>
    createOnce({
      look: async () => among(await listOurs(connection, pull)),
      async create() {
        const { data } = await octokit.rest.pulls.createReview({
          ...where,
          commit_id: commit,
          event: "COMMENT",
          body: `${truncate(text, MAX_BODY - marker.length - 2)}\n\n${marker}`,
          comments: inline.map(({ path, line, startLine = line, body }) => ({
            path,
            line,
            side: "RIGHT",
            ...(startLine < line && { start_line: startLine, start_side: "RIGHT" }),
            body: truncate(body, MAX_BODY),
          })),
        });
        return { id: data.id, url: data.html_url, key, body: data.body, inline: inline === comments };
      },
    });
  return submit(body, comments).catch((error) => {
    // GitHub does not say which anchor it refused.
    if (statusOf(error) !== 422 || comments.length === 0) throw error;
    return submit([body, DISPLACED, ...comments.map(displaced)].join("\n\n"), []);
  });
}

/** Our submitted reviews that end in a key, oldest first. */
export async function readOwnReviews(connection: Connection, pull: number): Promise<PostedReview[]> {
  return (await listOurs(connection, pull)).flatMap(posted);
}

async function listOurs({ octokit, at, login }: Connection, pull: number): Promise<Review[]> {
  const self = await login();
  const reviews = await octokit.paginate(octokit.rest.pulls.listReviews, { ...at, pull_number: pull, per_page: 100 });
  return reviews.filter(({ user }) => isBy(user, self));
}

function posted({ id, html_url, state, body }: Review): PostedReview[] {
  const [, key] = /\n<!-- countersign:((?:[\w.!~*'()-]|%[0-7][0-9A-F])+) -->$/.exec(body.trimEnd()) ?? [];
  if (key === undefined || state === "PENDING") return [];
  return [{ id, url: html_url, key: decodeURIComponent(key), body, inline: !body.includes(`\n${DISPLACED}\n`) }];
}

function displaced({ path, line, startLine = line, body }: LineComment): string {
  return `#### ${code(`${path}:${startLine < line ? `${startLine}-` : ""}${line}`, { cell: false })}\n\n${body}`;
}
