import type { Commit, Files } from "./bare-repository.ts";
import { type FinishedCheck, finishCheck } from "./ci.ts";
import { addComment, deleteComment, editComment, mark, transferIssue, updateThread } from "./issues.ts";
import { threadUrl } from "./json/issues.ts";
import { branchMoved, mergePull, setDraft } from "./pulls.ts";
import { deleteReviewComment, editReviewComment, type NewReview, reply, submitReview } from "./reviews.ts";
import {
  type Account,
  type Anchor,
  account,
  type CommitStatus,
  found,
  type Hub,
  type Post,
  type PullThread,
  type Repository,
  type ReviewComment,
  type Thread,
} from "./state.ts";

export interface By {
  /** A login. One that ends in `[bot]` is a bot. */
  readonly by?: string;
}

/** A comment as it read when it was looked at. */
export interface SeenComment extends Partial<Anchor> {
  readonly id: number;
  readonly author: string;
  readonly body: string;
  readonly reactions: string[];
  readonly replyTo?: number;
  readonly resolved?: boolean;
}

export function person(hub: Hub, { by = "maintainer" }: By): Account {
  return account(hub, by);
}

export function pushFiles(
  hub: Hub,
  repository: Repository,
  files: Files,
  options: By & { branch: string; from?: string; message?: string },
): string {
  const { branch, from = repository.defaultBranch, message = "Change some files" } = options;
  const by = person(hub, options);
  const tips = repository.git.branches();
  const parents = [found(tips.get(branch) ?? tips.get(from))];
  repository.git.commit(branch, { parents, author: by.login, message, files });
  const commit = found(repository.git.branches().get(branch));
  branchMoved(hub, repository, branch, by, commit);
  return commit;
}

/** An issue, or a pull request's conversation, as people use it. */
export class FakeThread<State extends Thread = Thread> {
  readonly number: number;
  readonly url: string;
  protected readonly hub: Hub;
  protected readonly state: State;

  constructor(hub: Hub, state: State) {
    this.hub = hub;
    this.state = state;
    this.number = state.number;
    this.url = threadUrl(hub, state);
  }

  get title(): string {
    return this.state.title;
  }

  get body(): string {
    return this.state.body;
  }

  get labels(): string[] {
    return [...this.state.labels];
  }

  get open(): boolean {
    return !this.state.closedAt;
  }

  edit(change: { title?: string; body?: string }, options: By = {}): void {
    updateThread(this.hub, this.state, person(this.hub, options), change);
  }

  comment(body: string, options: By = {}): SeenComment {
    return seen(addComment(this.hub, this.state, person(this.hub, options), body));
  }

  editComment(comment: { id: number }, body: string, options: By = {}): void {
    const post = found(this.state.comments.find(({ id }) => id === comment.id));
    editComment(this.hub, this.state, post, person(this.hub, options), body);
  }

  deleteComment(comment: { id: number }, options: By = {}): void {
    const post = found(this.state.comments.find(({ id }) => id === comment.id));
    deleteComment(this.hub, this.state, post, person(this.hub, options));
  }

  label(label: string, options: By = {}): void {
    mark(this.hub, this.state, person(this.hub, options), { action: "labeled", label });
  }

  unlabel(label: string, options: By = {}): void {
    mark(this.hub, this.state, person(this.hub, options), { action: "unlabeled", label });
  }

  assign(login: string, options: By = {}): void {
    mark(this.hub, this.state, person(this.hub, options), { action: "assigned", assignee: account(this.hub, login) });
  }

  close(options: By = {}): void {
    updateThread(this.hub, this.state, person(this.hub, options), { state: "closed" });
  }

  /** Gives the issue as it is in its new repository. */
  transfer(to: { id: number }, options: By = {}): FakeThread {
    const repository = found(this.hub.repositories.find(({ id }) => id === to.id));
    return new FakeThread(this.hub, transferIssue(this.hub, this.state, repository, person(this.hub, options)));
  }

  /** The conversation, oldest first. */
  comments(): SeenComment[] {
    return this.state.comments.map(seen);
  }

  /** What bots have said in the conversation and in review threads, oldest first, as it reads now. A comment that opens with a mention is under `notifications`. */
  replies(): string[] {
    const posts = this.posts().filter(({ author, body }) => author.type === "Bot" && !body.startsWith("@"));
    return posts.sort((a, b) => a.id - b.id).map(({ body }) => body);
  }

  /** The comments that told someone of a mention, as they read when they were made. An edit tells nobody, and nor does code. */
  notifications(login: string): string[] {
    const texts = this.posts().map(({ firstBody, body }) => firstBody ?? body);
    return texts.filter((text) =>
      new RegExp(`(?<![\\w\`])@${login}(?![\\w-])`).test(text.replace(/(`+)[\s\S]*?\1/g, "")),
    );
  }

  /** On a comment or, without one, on the thread's own text. */
  reactions(comment?: { id: number }): string[] {
    return seen(comment ? found(this.posts().find(({ id }) => id === comment.id)) : this.state).reactions;
  }

  private posts(): Post[] {
    return [...this.state.comments, ...(this.state.pull?.comments ?? [])];
  }
}

export class FakePullRequest extends FakeThread<PullThread> {
  get branch(): string {
    return this.state.pull.head.branch;
  }

  get base(): string {
    return this.state.pull.base.branch;
  }

  /** The head's commit. */
  get head(): string {
    return this.state.pull.head.commit;
  }

  get draft(): boolean {
    return this.state.pull.draft;
  }

  get requestedReviewers(): string[] {
    return (this.state.pull.requested ?? []).map(({ login }) => login);
  }

  setDraft(draft: boolean, options: By = {}): void {
    setDraft(this.hub, this.state, person(this.hub, options), draft);
  }

  /** Submits a review, and gives its inline comments. */
  review(review: NewReview & By): SeenComment[] {
    return submitReview(this.hub, this.state, person(this.hub, review), review).map(seen);
  }

  /** Answers in the review thread that this comment belongs to. */
  reply(to: Pick<SeenComment, "id" | "replyTo">, body: string, options: By = {}): SeenComment {
    return seen(reply(this.hub, this.state, person(this.hub, options), to.replyTo ?? to.id, body));
  }

  override editComment(comment: { id: number }, body: string, options: By = {}): void {
    const post = this.state.pull.comments.find(({ id }) => id === comment.id);
    if (post) editReviewComment(this.hub, this.state, post, person(this.hub, options), body);
    else super.editComment(comment, body, options);
  }

  override deleteComment(comment: { id: number }, options: By = {}): void {
    const post = this.state.pull.comments.find(({ id }) => id === comment.id);
    if (post) deleteReviewComment(this.hub, this.state, post, person(this.hub, options));
    else super.deleteComment(comment, options);
  }

  /** Commits to the head branch, by default as the pull request's author. Gives the commit. */
  push(files: Files, options: By & { message?: string } = {}): string {
    const { repository, branch } = this.state.pull.head;
    const { author } = this.state;
    return pushFiles(this.hub, repository, files, {
      branch,
      by: author.type === "User" ? author.login : undefined,
      ...options,
    });
  }

  finishCheck(check: FinishedCheck): void {
    finishCheck(this.hub, this.state, check);
  }

  /** Gives the head a commit status. */
  setStatus(status: Omit<CommitStatus, "id" | "commit">): void {
    this.state.repository.statuses.push({ ...status, id: this.hub.nextId(), commit: this.head });
  }

  merge(options: By = {}): void {
    mergePull(this.hub, this.state, person(this.hub, options));
  }

  reviews(): { author: string; body: string; state: string; commit: string }[] {
    return this.state.pull.reviews.map(({ author, body, state, commit }) => ({
      author: author.login,
      body,
      state,
      commit,
    }));
  }

  reviewComments(): SeenComment[] {
    return this.state.pull.comments.map(seen);
  }

  file(path: string): string | undefined {
    return this.state.repository.git.file(this.head, path);
  }

  /** Newest first. */
  commits(): Commit[] {
    return this.state.repository.git.log(`${this.state.pull.base.commit}..${this.head}`);
  }
}

function seen(post: Post | ReviewComment): SeenComment {
  const { id, author, body, reactions } = post;
  const place = "anchor" in post && { ...post.anchor, replyTo: post.replyTo, resolved: post.resolved };
  return { id, author: author.login, body, reactions: reactions.map(({ content }) => content), ...place };
}
