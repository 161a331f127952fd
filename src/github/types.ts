import type { AskComment } from "../session/ask.ts";
import type { Origin, Person, Request } from "../session/request.ts";
import type { NewCheckRun } from "./api/check-runs.ts";
import type { Failures, Rethrow } from "./api/failed-checks.ts";
import type { GitData } from "./api/git-data.ts";
import type { FileDiff } from "./api/pulls.ts";
import type { ReviewThread } from "./api/review-threads.ts";
import type { NewReview, PostedReview } from "./api/reviews.ts";
import type { Found } from "./api/search.ts";
import type { TriageClient } from "./api/triage.ts";

/** Enough to build a client for a repository, at any later time. */
export interface RepositoryRef {
  readonly id: number;
  readonly owner: string;
  readonly name: string;
  /** The App's installation. The Action has none. */
  readonly installation?: number;
}

/** What an event means to us, before anyone's access is checked. */
export type Trigger =
  | {
      readonly kind: "request";
      readonly repository: RepositoryRef;
      readonly request: Request;
      /** Automatic requests that the same event makes on the same thread. */
      readonly also?: readonly Request[];
      readonly reason: string;
    }
  | { readonly kind: "ignore"; readonly reason: string };

/** One repository on GitHub. Every write can be repeated without doing anything twice. */
export interface GitHub {
  /** The account that we write as. */
  self(): Promise<{ readonly login: string; readonly email: string }>;
  repository(): Promise<Repository>;
  hasBranch(name: string): Promise<boolean>;
  readonly gitData: GitData;
  /** A token for git that is not about to expire. */
  gitToken(): Promise<string>;
  /** False only where it is known that GitHub would refuse our push of a workflow. */
  mayPushWorkflows(): Promise<boolean>;
  /** Someone's access at this moment. Accounts that GitHub does not count as users have `none`. */
  role(login: string): Promise<Role>;
  /** Whether someone has write access at this moment, and matches a role, an `@user` or an `@org/team` in the list. */
  isApprover(login: string, approvers: readonly string[]): Promise<boolean>;
  thread(number: number): Promise<Thread>;
  /** Comments, reviews and review comments, oldest first. */
  discussion(thread: Thread): Promise<Remark[]>;
  /** When a text was last edited, if ever, and by whom. Resolves to nothing where GitHub will not say. */
  lastEdit(node: string): Promise<{ readonly at?: string; readonly by?: string } | undefined>;
  /** The changes of a thread's title, oldest first. Resolves to nothing where GitHub will not list them all. */
  renames(thread: number): Promise<Rename[] | undefined>;
  /** The tasks that a thread's labellings and assignments would give, oldest first. Each has a `condition`. */
  handovers(thread: Pick<Thread, "number" | "url">): Promise<Request[]>;
  /** The comment or review that a request came from, as it is now, unless this thread no longer has it. */
  original(thread: number, origin: Origin): Promise<Original | undefined>;
  /** A file on the default branch. */
  readFile(path: string): Promise<Uint8Array | undefined>;
  /** Follows what is asked of us in a thread, where no webhook will say. `slug` is the name after `@`. */
  feed(thread: number, slug: string): Feed;
  /** The best matches in this repository. A query that names another scope is a `QueryError`. */
  searchThreads(query: string): Promise<Found[]>;
  /** A pull request's first hundred files, and whether there are more. */
  fileDiffs(pull: number): Promise<{ files: FileDiff[]; more: boolean }>;
  readonly triage: TriageClient;
  /** The checks that have failed on a commit, other than our own. */
  failures(commit: string, rethrow?: Rethrow): Promise<Failures>;
  /** Acknowledges a request, where GitHub allows a reaction. */
  react(thread: number, origin: Origin): Promise<void>;
  /** Creates our comment with this key, or edits it to say `body`. A `courtesy` gives way near a rate limit. */
  ensureComment(
    place: Place,
    comment: { key: string; body: string; courtesy?: boolean },
  ): Promise<{ id: number; url: string }>;
  /** Deletes our comments that repeat the key of another. Of each key it keeps the one in `used`, or else the first. */
  removeDuplicates(place: Place, used: readonly number[]): Promise<void>;
  /** Like `ensureComment`, but on the diff of an open pull request where it can be. A body too long is an error. */
  ensureAskComment(thread: Thread, comment: NewAskComment): Promise<AskComment>;
  /** A comment that was deleted stays deleted. */
  editComment(comment: AskComment, content: { key: string; body: string }): Promise<void>;
  /** Submits a review that only comments, unless we have one with this key, which must be ASCII. */
  ensureReview(pull: number, review: NewReview): Promise<PostedReview>;
  /** The reviews that `ensureReview` made, oldest first. */
  ownReviews(pull: number): Promise<PostedReview[]>;
  /** Those that are on lines, oldest first. */
  reviewThreads(pull: number): Promise<ReviewThread[] | undefined>;
  /** GitHub refuses this for the pull request's author, and for anyone who is no collaborator. */
  requestReview(pull: number, login: string): Promise<void>;
  /** Resolves to false when GitHub refuses. */
  resolveReviewThread(id: string): Promise<boolean>;
  /** Creates or updates a completed check run. Resolves to nothing when the token may not. */
  ensureCheckRun(check: NewCheckRun): Promise<{ url: string } | undefined>;
  /** Opens an issue, unless we have just opened one with this key. Resolves to its number. */
  ensureIssue(issue: NewIssue): Promise<number>;
  closeIssue(number: number): Promise<void>;
  /** The open pull request from a branch of this repository. */
  findPullRequest(branch: string): Promise<PullRequestLink | undefined>;
  /** Opens a pull request, unless `head` has an open one. Where drafts are not allowed, it is a normal one. */
  ensurePullRequest(pull: NewPullRequest): Promise<PullRequestLink>;
  updatePullRequest(pull: number, text: Pick<NewPullRequest, "title" | "body">): Promise<void>;
  /** Makes a pull request a draft, or marks it ready for review. Resolves to false when GitHub refuses. */
  setDraft(pull: number, draft: boolean): Promise<boolean>;
  /** Whether its description is known to be as it was opened. */
  isPullUnedited(pull: number): Promise<boolean>;
}

/** Each call looks again. One that finds nothing changed does not count against the rate limit. */
export type Feed = () => Promise<{
  /** Every command in the thread, oldest first. */
  readonly postings: readonly Posting[];
  /** Present while the thread is closed, or gone. */
  readonly closure: Request | undefined;
}>;

/** A command as it reads now, which is not always what its author wrote. */
export interface Posting {
  readonly request: Request;
  /** Whether it is newer than everything of ours in the thread that could be its answer. */
  readonly unanswered: boolean;
  /** False as well when GitHub will not say. */
  isUnedited(): Promise<boolean>;
}

export interface Repository {
  readonly fullName: string;
  readonly defaultBranch: string;
  /** Also true for an enterprise's internal repository. */
  readonly private: boolean;
  readonly cloneUrl: string;
  readonly url: string;
}

export type Role = "admin" | "maintain" | "write" | "triage" | "read" | "none";

/** What is needed to tell whether a text has changed. Times are in ISO 8601. */
export interface Writing {
  /** Its id in GraphQL. */
  readonly node: string;
  readonly createdAt: string;
  /** It also moves without an edit. A review has none. */
  readonly updatedAt?: string;
}

export interface Rename {
  readonly at: string;
  readonly by?: string;
  readonly from: string;
}

/** An issue, or a pull request. */
export interface Thread extends Partial<Writing> {
  readonly number: number;
  readonly title: string;
  readonly body: string;
  readonly author: string;
  readonly open: boolean;
  readonly url: string;
  readonly labels: readonly string[];
  readonly pull?: {
    readonly merged: boolean;
    readonly draft: boolean;
    /** Also true when the head's repository is gone. */
    readonly fork: boolean;
    readonly head: { readonly branch: string; readonly commit: string };
    readonly base: { readonly branch: string; readonly commit: string };
  };
}

export interface Remark extends Writing {
  readonly kind: "comment" | "review" | "review-comment";
  readonly id: number;
  readonly url: string;
  readonly author: string;
  /** Whether we wrote it. */
  readonly ours: boolean;
  readonly body: string;
  /** For a review comment, which nobody else can read until its review is submitted. */
  readonly submittedAt?: string;
  /** For a review comment: the first comment of its thread, and where it is. */
  readonly root?: number;
  readonly review?: number;
  readonly path?: string;
  readonly line?: number;
  /** The lines that it was made on, in the commit that was reviewed. Absent on a whole file, or on deleted lines. */
  readonly anchor?: { readonly commit: string; readonly startLine: number; readonly line: number };
}

export interface Original {
  /** Absent when the account was deleted. */
  readonly author?: Person;
  readonly body: string;
  /** ISO 8601. */
  readonly createdAt: string;
  /** True as well when GitHub will not say. */
  readonly edited: boolean;
  /** For a review. */
  readonly requestsChanges?: true;
  /** For a reply in a review thread: that thread's first comment. */
  readonly root?: number;
}

/** A thread's conversation or, with `replyTo`, the review thread that this comment began. */
export interface Place {
  readonly thread: number;
  readonly replyTo?: number;
}

export interface NewAskComment {
  readonly key: string;
  body(inReviewThread: boolean): string;
  /** It goes on this line if the diff shows it, or else on this file, or else on the first changed file. */
  readonly near?: { readonly path: string; readonly line?: number };
  /** Keeps it off the diff. */
  readonly asConversation?: boolean;
}

export interface NewIssue {
  readonly key: string;
  readonly title: string;
  readonly body: string;
}

export interface NewPullRequest {
  /** The head's commit. With it, a pull request that was opened and has been closed since is not opened again. */
  readonly commit?: string;
  readonly head: string;
  readonly base: string;
  readonly title: string;
  readonly body: string;
  readonly draft: boolean;
}

export interface PullRequestLink {
  readonly number: number;
  readonly url: string;
}

/** So many uses in any window of this length, which is an hour at most. */
export interface Quota {
  readonly most: number;
  readonly seconds: number;
}

/** What all workers know of rate limits. A `scope` names whose they are. */
export interface Meters {
  /** When each hold that is in force ends, by name. */
  holds(scope: string): Promise<ReadonlyMap<string, Date>>;
  /** A hold is never shortened. */
  hold(scope: string, name: string, until: Date): Promise<void>;
  /** Counts a use, once for each key. Where a quota is full it counts nothing, and gives the time when there is room. */
  take(scope: string, key: string, quotas: readonly Quota[]): Promise<Date | undefined>;
}
