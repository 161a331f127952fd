import { isUnasked, type Request } from "../../session/request.ts";
import { type Connection, isBy } from "../api/connection.ts";
import { statusOf, unlessMissing } from "../api/errors.ts";
import { isUnedited } from "../api/originals.ts";
import { hasNextPage } from "../api/pages.ts";
import { TRIAGE_KEY } from "../api/triage-stamp.ts";
import type { Feed, RepositoryRef } from "../types.ts";
import { parseCommand } from "./command.ts";
import { handoversIn } from "./handovers.ts";
import { parseEvent } from "./parse.ts";

/** What a description, a comment, a review and a review comment have in common. */
interface Writing {
  readonly id: number;
  readonly node_id: string;
  readonly user: { readonly login: string } | null;
  readonly body?: string | null;
  readonly created_at?: string;
  readonly updated_at?: string;
  readonly submitted_at?: string;
}

interface Issue extends Writing {
  readonly html_url: string;
  readonly state: string;
  readonly closed_by?: object | null;
  readonly pull_request?: { readonly merged_at?: string | null };
}

interface Page {
  readonly etag: string | undefined;
  readonly data: unknown;
  readonly more: boolean;
}

const PAGE_SIZE = 100;
const OUR_MARKER = /<!-- countersign:([^\s<>]*) -->$/;
/**
 * These answer no command. A review may be one that nobody asked for, and one that was asked for has a status comment
 * as well. What a run says as it ends is newer than the commands that came while it worked.
 */
const NO_ANSWER = /^(?:review|finding|thread|ended|advice)-/;

/** Reads a thread as the webhooks that it would have sent, so that both give the same requests under the same keys. */
export function openFeed(
  connection: Connection,
  { repository, thread, slug }: { repository: RepositoryRef; thread: number; slug: string },
): Feed {
  const get = conditionalReader(connection);
  const found = new Map<string, { request: Request; writing: Writing }>();
  const subject = { number: thread };
  let ours: Writing | undefined;
  /** It answers no command but `triage`. */
  let triage: Writing | undefined;
  /** Set once, because an ETag holds for one address only. */
  let since: string | undefined;

  function parse(event: string, action: string, payload: object): Request | undefined {
    const { id, owner, name } = repository;
    const home = { id, name, owner: { login: owner } };
    const trigger = parseEvent(event, { ...payload, action, repository: home }, { slug });
    return trigger.kind === "request" && !isUnasked(trigger.request) ? trigger.request : undefined;
  }

  async function list(path: string, query: object = {}): Promise<Writing[]> {
    const writings: Writing[] = [];
    for (let page = 1; ; page++) {
      const { data, more } = await get(path, { ...query, per_page: PAGE_SIZE, page });
      writings.push(...(data as Writing[]));
      // A full page keeps its ETag when another begins after it.
      if (!more && (data as Writing[]).length < PAGE_SIZE) return writings;
    }
  }

  async function readWritings(issue: Issue): Promise<void> {
    const [self, comments, reviews, reviewComments, events] = await Promise.all([
      connection.login(),
      list(`issues/${thread}/comments`, { since }),
      issue.pull_request ? list(`pulls/${thread}/reviews`) : [],
      issue.pull_request ? list(`pulls/${thread}/comments`, { since }) : [],
      list(`issues/${thread}/events`).catch(unlessMissing),
    ]);
    since ??= comments.at(-1)?.created_at;

    const note = (writing: Writing, event: string, action: string, payload: object): void => {
      // With a person's token, or one that other workflows share, the login alone does not make a comment ours.
      const [, key] = OUR_MARKER.exec(writing.body?.trimEnd().slice(-500) ?? "") ?? [];
      if (isBy(writing.user, self) && key !== undefined) {
        if (key === TRIAGE_KEY) triage = writing;
        else if (!NO_ANSWER.test(key) && isNewer(writing, ours)) ours = writing;
        return;
      }
      const request = parse(event, action, payload);
      if (request) found.set(request.key, { request, writing });
    };
    if (parseCommand(issue.body ?? "", { slug, reply: false }).intent !== "ignore")
      note(issue, "issues", "opened", { issue });
    for (const comment of comments) note(comment, "issue_comment", "created", { issue: subject, comment });
    for (const review of reviews.filter(({ submitted_at }) => submitted_at))
      note(review, "pull_request_review", "submitted", { pull_request: subject, review });
    for (const comment of reviewComments)
      note(comment, "pull_request_review_comment", "created", { pull_request: subject, comment });
    for (const event of events ?? []) {
      const [request] = handoversIn([event], { number: thread, url: issue.html_url });
      if (request) found.set(request.key, { request, writing: event });
    }
  }

  return async () => {
    const issue = (await get(`issues/${thread}`).catch(unlessGone))?.data as Issue | undefined;
    if (!issue) return { postings: [], closure: parse("issues", "closed", { issue: subject }) };
    await readWritings(issue);

    const postings = [...found.values()]
      .sort((a, b) => byAge(a.writing, b.writing))
      .map(({ request, writing }) => ({
        request,
        unanswered: isNewer(writing, ours) && (request.intent !== "triage" || isNewer(writing, triage)),
        isUnedited: async () => Boolean(request.condition) || isUnedited(connection, writing),
      }));
    const closing = { issue: { ...issue, merged: Boolean(issue.pull_request?.merged_at) }, sender: issue.closed_by };
    return { postings, closure: issue.state === "closed" ? parse("issues", "closed", closing) : undefined };
  };
}

function conditionalReader({ octokit, at }: Connection): (path: string, query?: object) => Promise<Page> {
  const pages = new Map<string, Page>();
  return async (path, query = {}) => {
    const address = `${path} ${JSON.stringify(query)}`;
    const known = pages.get(address);
    try {
      const conditions = known?.etag ? { "if-none-match": known.etag } : {};
      const route = `GET /repos/{owner}/{repo}/${path}`;
      const { data, headers } = await octokit.request(route, { ...at, ...query, headers: conditions });
      const page = { data, etag: headers.etag, more: hasNextPage(headers) };
      pages.set(address, page);
      return page;
    } catch (error) {
      if (known && statusOf(error) === 304) return known;
      throw error;
    }
  };
}

function isNewer(writing: Writing, than: Writing | undefined): boolean {
  return !than || byAge(than, writing) < 0;
}

/** Times are in whole seconds, but the ids of one kind of comment only grow. */
function byAge(a: Writing, b: Writing): number {
  const time = ({ submitted_at, created_at }: Writing): number => Date.parse(submitted_at ?? created_at ?? "");
  return time(a) - time(b) || a.id - b.id;
}

function unlessGone(error: unknown): undefined {
  if (statusOf(error) !== 404 && statusOf(error) !== 410) throw error;
  return undefined;
}
