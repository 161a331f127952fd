import { announce } from "./announce.ts";
import { repositoryJson, userJson } from "./json/accounts.ts";
import { commentJson, issueJson, labelJson } from "./json/issues.ts";
import { pullJson } from "./json/pulls.ts";
import {
  type Account,
  type Hub,
  invalid,
  isPull,
  type Json,
  type Marking,
  type Post,
  type Pull,
  type Reaction,
  type Repository,
  type Thread,
  timestamp,
} from "./state.ts";

const LONGEST_BODY = 65_536;

export interface NewThread {
  readonly title: string;
  readonly body?: string;
  readonly labels?: readonly string[];
}

export function newPost(hub: Hub, author: Account, body: string): Post {
  checkLength(body);
  const createdAt = timestamp(hub.now());
  return { id: hub.nextId(), author, body, createdAt, updatedAt: createdAt, reactions: [] };
}

/** Gives the `changes` of an `edited` webhook. */
export function rewrite(hub: Hub, post: Post, by: Account, body: string): Json {
  checkLength(body);
  const changes = { body: { from: post.body } };
  post.firstBody ??= post.body;
  post.body = body;
  post.updatedAt = timestamp(hub.now());
  post.editedAt = post.updatedAt;
  post.editor = by;
  return changes;
}

export function requireText(resource: string, body: string): void {
  if (body.trim() === "") throw invalid(resource, "Body cannot be blank", "body");
}

export function addThread<P extends Pull | undefined>(
  hub: Hub,
  repository: Repository,
  by: Account,
  { title, body = "", labels = [], pull }: NewThread & { pull: P },
): Thread & { pull: P } {
  const number = repository.threads.length + 1;
  const thread = {
    ...newPost(hub, by, body),
    repository,
    number,
    title,
    labels: [...labels],
    assignees: [],
    events: [],
    comments: [],
    pull,
  };
  for (const label of labels) defineLabel(repository, label);
  repository.threads.push(thread);
  return thread;
}

export function openIssue(hub: Hub, repository: Repository, by: Account, issue: NewThread): Thread {
  const thread = addThread(hub, repository, by, { ...issue, pull: undefined });
  announceThread(hub, thread, by, "opened");
  return thread;
}

/** Moves an issue with its comments. */
export function transferIssue(hub: Hub, old: Thread, repository: Repository, by: Account): Thread {
  const thread = addThread(hub, repository, old.author, { title: old.title, body: old.body, pull: undefined });
  thread.comments.push(...old.comments.splice(0).map((comment) => ({ ...comment, id: hub.nextId() })));
  old.transferred = true;
  announceThread(hub, old, by, "transferred", {
    changes: { new_issue: issueJson(hub, thread), new_repository: repositoryJson(hub, repository) },
  });
  announceThread(hub, thread, by, "opened", {
    changes: { old_issue: issueJson(hub, old), old_repository: repositoryJson(hub, old.repository) },
  });
  return thread;
}

export function updateThread(
  hub: Hub,
  thread: Thread,
  by: Account,
  { title, body, state }: { title?: string; body?: string; state?: "open" | "closed" },
): void {
  if (state === "open" && thread.pull?.merge) {
    throw invalid("PullRequest", "state cannot be changed. The pull request has been merged.", "state");
  }
  const changes = body !== undefined && body !== thread.body ? rewrite(hub, thread, by, body) : {};
  if (title !== undefined && title !== thread.title) {
    changes.title = { from: thread.title };
    const createdAt = timestamp(hub.now());
    thread.events.push({ action: "renamed", from: thread.title, to: title, id: hub.nextId(), by, createdAt });
    thread.title = title;
  }
  thread.updatedAt = timestamp(hub.now());
  if (Object.keys(changes).length > 0) announceThread(hub, thread, by, "edited", { changes });
  if (state && state !== (thread.closedAt ? "closed" : "open")) {
    thread.closedAt = state === "closed" ? thread.updatedAt : undefined;
    announceThread(hub, thread, by, state === "closed" ? "closed" : "reopened");
  }
}

/** Adding what is there already, or removing what is not, changes nothing. */
export function mark(hub: Hub, thread: Thread, by: Account, marking: Marking): void {
  if (marking.action === "assigned") {
    if (thread.assignees.includes(marking.assignee)) return;
    thread.assignees.push(marking.assignee);
  } else {
    const index = thread.labels.indexOf(marking.label);
    if (index >= 0 === (marking.action === "labeled")) return;
    defineLabel(thread.repository, marking.label);
    if (index < 0) thread.labels.push(marking.label);
    else thread.labels.splice(index, 1);
  }
  thread.updatedAt = timestamp(hub.now());
  thread.events.push({ ...marking, id: hub.nextId(), by, createdAt: thread.updatedAt });
  const subject =
    marking.action === "assigned"
      ? { assignee: userJson(hub, marking.assignee) }
      : { label: labelJson(hub, thread, marking.label) };
  announceThread(hub, thread, by, marking.action, subject);
}

export function announceThread(hub: Hub, thread: Thread, by: Account, action: string, more: Json = {}): void {
  const [event, subject] = isPull(thread)
    ? ["pull_request", { number: thread.number, pull_request: pullJson(hub, thread) }]
    : ["issues", { issue: issueJson(hub, thread) }];
  announce(hub, { event, action, repository: thread.repository, by, thread }, { ...subject, ...more });
}

export function addComment(hub: Hub, thread: Thread, by: Account, body: string): Post {
  requireText("IssueComment", body);
  const comment = newPost(hub, by, body);
  thread.comments.push(comment);
  thread.updatedAt = comment.createdAt;
  announceComment(hub, thread, comment, by, "created");
  return comment;
}

export function editComment(hub: Hub, thread: Thread, comment: Post, by: Account, body: string): void {
  requireText("IssueComment", body);
  announceComment(hub, thread, comment, by, "edited", rewrite(hub, comment, by, body));
}

export function deleteComment(hub: Hub, thread: Thread, comment: Post, by: Account): void {
  thread.comments.splice(thread.comments.indexOf(comment), 1);
  announceComment(hub, thread, comment, by, "deleted");
}

/** Reacting twice in the same way changes nothing. */
export function react(hub: Hub, thread: Thread, post: Post, by: Account, content: string): Reaction {
  const existing = post.reactions.find((each) => each.author === by && each.content === content);
  if (existing) return existing;
  const reaction = { id: hub.nextId(), author: by, content, createdAt: timestamp(hub.now()) };
  post.reactions.push(reaction);
  announce(hub, { event: "reaction", action: content, repository: thread.repository, by, thread, post });
  return reaction;
}

function announceComment(hub: Hub, thread: Thread, post: Post, by: Account, action: string, changes?: Json): void {
  const payload = { changes, issue: issueJson(hub, thread), comment: commentJson(hub, thread, post) };
  announce(hub, { event: "issue_comment", action, repository: thread.repository, by, thread, post }, payload);
}

/** As on GitHub, using a label creates it. */
function defineLabel({ labels }: Repository, name: string): void {
  if (!labels.includes(name)) labels.push(name);
}

function checkLength(body: string): void {
  if ([...body].length > LONGEST_BODY) {
    throw invalid("Comment", `Body is too long (maximum is ${LONGEST_BODY} characters)`, "body");
  }
}
