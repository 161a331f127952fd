import type { Thread } from "../types.ts";
import { findKeyed, markerOf } from "./comments.ts";
import { type Connection, isBy } from "./connection.ts";
import { REPEATABLE } from "./http.ts";
import { readPages } from "./pages.ts";
import { GHOST } from "./threads.ts";
import { BLANK, DAY_MS, parseStamp, type Stamp, TRIAGE_KEY } from "./triage-stamp.ts";

const MAX_COMMENT_PAGES = 30;
const RECENT_COMMITS = 20;

export interface Label {
  readonly name: string;
  readonly description?: string;
}

export type Neighbour = Pick<Thread, "number" | "title" | "body" | "author">;

/** What triage needs of a repository. */
export interface TriageClient {
  labels(): Promise<Label[]>;
  /** Removes none. GitHub creates those that the repository lacks. */
  addLabels(thread: number, labels: readonly string[]): Promise<void>;
  /** The open threads of one kind, among the hundred that were active last, the latest first. */
  neighbours(kind: "pull" | "issue"): Promise<Neighbour[]>;
  /** The person behind each of the latest commits that changed a path, up to `commit`. Bots are left out. */
  authors(commit: string, path: string): Promise<string[]>;
  /** What our triage comment in this thread remembers. */
  stamp(thread: number): Promise<Stamp>;
  /** Whether `most` automatic runs began in the day before `now`. True too where there is too much to count. */
  isDayUsedUp(most: number, now: number): Promise<boolean>;
}

export function triageClient({ octokit, at, login }: Connection): TriageClient {
  const { issues, pulls, repos } = octokit.rest;
  return {
    async labels() {
      const labels = await readPages((page) => issues.listLabelsForRepo({ ...at, ...page }));
      return labels.map(({ name, description }) => ({ name, description: description ?? undefined }));
    },
    async addLabels(thread, labels) {
      await issues.addLabels({ ...at, issue_number: thread, labels: [...labels], ...REPEATABLE });
    },
    async neighbours(kind) {
      const query = { ...at, state: "open", sort: "updated", direction: "desc", per_page: 100 } as const;
      const threads =
        kind === "pull"
          ? (await pulls.list(query)).data
          : (await issues.listForRepo(query)).data.filter((issue) => !issue.pull_request);
      return threads.map(({ number, title, body, user }) => {
        return { number, title, body: body ?? "", author: user?.login ?? GHOST };
      });
    },
    async authors(sha, path) {
      const { data } = await repos.listCommits({ ...at, sha, path, per_page: RECENT_COMMITS });
      return data.flatMap(({ author }) => (author?.type === "User" ? author.login : []));
    },
    async stamp(thread) {
      const pages = octokit.paginate.iterator(issues.listComments, { ...at, issue_number: thread, per_page: 100 });
      const comment = await findKeyed(pages, await login(), markerOf(TRIAGE_KEY));
      return parseStamp(comment?.body ?? "") ?? BLANK;
    },
    async isDayUsedUp(most, now) {
      const self = await login();
      const since = now - DAY_MS;
      const query = { ...at, since: new Date(since).toISOString(), per_page: 100 };
      let [runs, pages] = [0, 0];
      for await (const { data } of octokit.paginate.iterator(issues.listCommentsForRepo, query)) {
        const stamps = data.flatMap(({ user, body = "" }) => (isBy(user, self) && parseStamp(body)) || []);
        runs += stamps.flatMap((stamp) => stamp.runs).filter((began) => began > since).length;
        // A flood of comments must not hide ours.
        if (runs >= most || ++pages > MAX_COMMENT_PAGES) return true;
      }
      return false;
    },
  };
}
