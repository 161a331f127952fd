import { appAccount, type Hub, type Json, type Post, type Reaction, type Thread, type ThreadEvent } from "../state.ts";
import { apiUrl, appJson, fields, links, nodeId, userJson, webUrl } from "./accounts.ts";

export const REACTIONS = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"] as const;

export function threadUrl(hub: Hub, thread: Thread): string {
  return `${webUrl(hub, thread.repository)}/${thread.pull ? "pull" : "issues"}/${thread.number}`;
}

export function issueApiUrl(hub: Hub, thread: Thread): string {
  return `${apiUrl(hub, thread.repository)}/issues/${thread.number}`;
}

export function postJson(hub: Hub, thread: Thread, post: Post): Json {
  return {
    id: post.id,
    node_id: nodeId(post),
    user: userJson(hub, post.author),
    body: post.body,
    created_at: post.createdAt,
    updated_at: post.updatedAt,
    // As on GitHub, this says nothing of write access: a reader is a collaborator too.
    author_association: thread.repository.roles.has(post.author) ? "COLLABORATOR" : "NONE",
  };
}

export function reactionsJson(post: Post, url: string): Json {
  const counts = REACTIONS.map((name) => [name, post.reactions.filter(({ content }) => content === name).length]);
  return { url: `${url}/reactions`, total_count: post.reactions.length, ...Object.fromEntries(counts) };
}

export function reactionJson(hub: Hub, reaction: Reaction): Json {
  const { id, content, author, createdAt } = reaction;
  return { id, node_id: nodeId(reaction), content, user: userJson(hub, author), created_at: createdAt };
}

/** What an issue and a pull request have in common. */
export function threadJson(hub: Hub, thread: Thread): Json {
  return {
    ...postJson(hub, thread, thread),
    number: thread.number,
    title: thread.title,
    body: thread.body || null,
    state: thread.closedAt ? "closed" : "open",
    closed_at: thread.closedAt ?? null,
    html_url: threadUrl(hub, thread),
    labels: thread.labels.map((name) => labelJson(hub, thread, name)),
    locked: false,
    assignees: thread.assignees.map((assignee) => userJson(hub, assignee)),
    ...fields("assignee milestone active_lock_reason", null),
  };
}

export function issueJson(hub: Hub, thread: Thread): Json {
  const url = issueApiUrl(hub, thread);
  const repository = apiUrl(hub, thread.repository);
  const web = threadUrl(hub, thread);
  return {
    ...threadJson(hub, thread),
    ...links(url, "comments events labels"),
    url,
    repository_url: repository,
    comments: thread.comments.length,
    reactions: reactionsJson(thread, url),
    pull_request: thread.pull && {
      url: `${repository}/pulls/${thread.number}`,
      html_url: web,
      diff_url: `${web}.diff`,
      patch_url: `${web}.patch`,
      merged_at: thread.pull.merge ? thread.closedAt : null,
    },
  };
}

export function commentJson(hub: Hub, thread: Thread, comment: Post): Json {
  const url = `${apiUrl(hub, thread.repository)}/issues/comments/${comment.id}`;
  return {
    ...postJson(hub, thread, comment),
    url,
    html_url: `${threadUrl(hub, thread)}#issuecomment-${comment.id}`,
    issue_url: issueApiUrl(hub, thread),
    performed_via_github_app: comment.author === appAccount(hub) ? appJson(hub) : null,
    reactions: reactionsJson(comment, url),
  };
}

export function labelJson(hub: Hub, { repository }: Pick<Thread, "repository">, name: string): Json {
  return {
    id: repository.labels.indexOf(name) + 1,
    node_id: `L_${name}`,
    url: `${apiUrl(hub, repository)}/labels/${encodeURIComponent(name)}`,
    name,
    color: "ededed",
    default: false,
    description: "",
    ...fields("archived_at archived_by", null),
  };
}

export function eventJson(hub: Hub, thread: Thread, event: ThreadEvent): Json {
  const by = userJson(hub, event.by);
  const assignee = event.action === "assigned" && userJson(hub, event.assignee);
  return {
    id: event.id,
    node_id: nodeId(event),
    url: `${apiUrl(hub, thread.repository)}/issues/events/${event.id}`,
    event: event.action,
    created_at: event.createdAt,
    ...fields("commit_id commit_url performed_via_github_app", null),
    // As on GitHub, the actor of an assignment is the assignee.
    ...(event.action === "assigned"
      ? { actor: assignee, assignee, assigner: by }
      : event.action === "renamed"
        ? { actor: by, rename: { from: event.from, to: event.to } }
        : { actor: by, label: { name: event.label, color: "ededed" } }),
  };
}
