import { truncate } from "../text/markdown.ts";
import type { NewPullRequest, PullRequestLink } from "../types.ts";
import { markerOf } from "./comments.ts";
import { type Connection, MAX_BODY } from "./connection.ts";
import { statusOf, unlessDeclined } from "./errors.ts";
import { REPEATABLE } from "./http.ts";
import { isUnedited } from "./originals.ts";
import { hasNextPage } from "./pages.ts";

const MAX_TITLE = 256;
/** Keeps a description from being read as a command where we write as a person. */
const KEY = `\n\n${markerOf("pull")}`;

export interface FileDiff {
  readonly path: string;
  readonly status: string;
  readonly additions: number;
  readonly deletions: number;
  /** GitHub gives none for a binary or a very large change. */
  readonly patch?: string;
}

/** The branch's open pull request or, given a commit, also one that was closed at it. */
export async function findPullRequest(
  { octokit, at }: Connection,
  branch: string,
  commit?: string,
): Promise<PullRequestLink | undefined> {
  const { data } = await octokit.rest.pulls.list({
    ...at,
    state: commit ? "all" : "open",
    head: `${at.owner}:${branch}`,
  });
  // GitHub ignores a filter that it cannot resolve, as after a repository has changed hands.
  const pull = data
    .filter(({ head, base }) => head.ref === branch && head.repo?.full_name === base.repo?.full_name)
    .find(({ state, head }) => state === "open" || head.sha === commit);
  return pull && { number: pull.number, url: pull.html_url };
}

export async function ensurePullRequest(
  connection: Connection,
  { commit, ...pull }: NewPullRequest,
): Promise<PullRequestLink> {
  const look = (): Promise<PullRequestLink | undefined> => findPullRequest(connection, pull.head, commit);
  const create = async (): Promise<PullRequestLink> => {
    const { data } = await connection.octokit.rest.pulls.create({
      ...connection.at,
      ...pull,
      title: shorten(pull.title),
      body: `${truncate(pull.body, MAX_BODY - KEY.length)}${KEY}`,
    });
    return { number: data.number, url: data.html_url };
  };

  try {
    return (await look()) ?? (await connection.createOnce({ create, look }));
  } catch (error) {
    if (statusOf(error) !== 422) throw error;
    if (pull.draft && /draft pull requests? /i.test(String(error))) {
      return ensurePullRequest(connection, { ...pull, commit, draft: false });
    }
    const openedMeanwhile = await look();
    if (!openedMeanwhile) throw error;
    return openedMeanwhile;
  }
}

/** The description may hold what people wrote, so one that is too long is refused and not cut. */
export async function updatePullRequest(
  { octokit, at }: Connection,
  pull: number,
  { title, body }: Pick<NewPullRequest, "title" | "body">,
): Promise<void> {
  await octokit.rest.pulls.update({ ...at, pull_number: pull, title: shorten(title), body: `${body}${KEY}` });
}

/** Only GraphQL can do this. Resolves to false when GitHub refuses, as it does where there are no drafts. */
export async function setDraft({ octokit, at }: Connection, pull: number, draft: boolean): Promise<boolean> {
  const { node_id: id } = (await octokit.rest.pulls.get({ ...at, pull_number: pull })).data;
  const field = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
  const mutation = `mutation SetDraft($id: ID!) { ${field}(input: { pullRequestId: $id }) { pullRequest { isDraft } } }`;
  const setting = octokit.graphql(mutation, { id, ...REPEATABLE }).then(() => true);
  return (await setting.catch(unlessDeclined)) ?? false;
}

export async function isPullUnedited(connection: Connection, pull: number): Promise<boolean> {
  const { data } = await connection.octokit.rest.pulls.get({ ...connection.at, pull_number: pull });
  return isUnedited(connection, { node_id: data.node_id });
}

function shorten(title: string): string {
  const characters = [...title];
  return characters.length > MAX_TITLE ? `${characters.slice(0, MAX_TITLE - 1).join("")}…` : title;
}

/** The first hundred files, and whether there are more. */
export async function readFileDiffs(
  { octokit, at }: Connection,
  pull: number,
): Promise<{ files: FileDiff[]; more: boolean }> {
  const { data, headers } = await octokit.rest.pulls.listFiles({ ...at, pull_number: pull, per_page: 100 });
  return {
    files: data.map(({ filename, status, additions, deletions, patch }) => {
      return { path: filename, status, additions, deletions, patch };
    }),
    more: hasNextPage(headers),
  };
}
