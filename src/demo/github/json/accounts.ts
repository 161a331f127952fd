import { APP_PERMISSIONS } from "../repositories.ts";
import {
  type Account,
  account,
  fullName,
  type Hub,
  type Installation,
  type Json,
  type Repository,
  timestamp,
} from "../state.ts";

const APP_EVENTS = [
  "check_suite",
  "issue_comment",
  "issues",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "workflow_run",
];
const USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions";
const REPOSITORY_LINKS = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
  languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`;
const REPOSITORY_COUNTS = "size forks forks_count stargazers_count watchers watchers_count";
const REPOSITORY_FEATURES = "has_projects has_wiki has_pages has_downloads has_discussions archived disabled";

/** One field for each word, for the many that GitHub always sends and nothing here depends on. */
export function fields(names: string, value: unknown): Json {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));
}

export function links(base: string, names: string): Json {
  return Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));
}

export function nodeId({ id }: { id: number }): string {
  return `N_${id}`;
}

export function apiUrl(hub: Hub, repository: Repository): string {
  return `${hub.url}/repos/${fullName(repository)}`;
}

export function webUrl(hub: Hub, repository: Repository): string {
  return `${hub.url}/${fullName(repository)}`;
}

export function userJson(hub: Hub, user: Account): Json {
  const login = encodeURIComponent(user.login);
  const url = `${hub.url}/users/${login}`;
  return {
    ...user,
    ...links(url, USER_LINKS),
    node_id: nodeId(user),
    url,
    html_url: `${hub.url}/${login}`,
    gravatar_id: "",
    site_admin: false,
  };
}

export function profileJson(hub: Hub, user: Account): Json {
  return {
    ...userJson(hub, user),
    ...fields("bio blog company email hireable location name", null),
    ...fields("followers following public_gists public_repos", 0),
    ...fields("created_at updated_at", timestamp(0)),
  };
}

export function appJson(hub: Hub): Json {
  const { id, slug } = hub.app;
  return {
    id,
    slug,
    name: slug,
    node_id: nodeId(hub.app),
    owner: userJson(hub, account(hub, "example", "Organization")),
    description: null,
    ...fields("external_url html_url", `${hub.url}/apps/${slug}`),
    ...fields("created_at updated_at", timestamp(0)),
    permissions: APP_PERMISSIONS,
    events: APP_EVENTS,
  };
}

export function installationJson(hub: Hub, { id, owner, permissions }: Installation): Json {
  return {
    id,
    account: userJson(hub, owner),
    app_id: hub.app.id,
    app_slug: hub.app.slug,
    target_id: owner.id,
    target_type: owner.type,
    repository_selection: "selected",
    access_tokens_url: `${hub.url}/app/installations/${id}/access_tokens`,
    repositories_url: `${hub.url}/installation/repositories`,
    html_url: `${hub.url}/settings/installations/${id}`,
    permissions,
    events: APP_EVENTS,
    ...fields("created_at updated_at", timestamp(0)),
    ...fields("single_file_name suspended_at suspended_by", null),
  };
}

export function repositoryJson(hub: Hub, repository: Repository): Json {
  const url = apiUrl(hub, repository);
  const web = webUrl(hub, repository);
  return {
    id: repository.id,
    node_id: nodeId(repository),
    name: repository.name,
    full_name: fullName(repository),
    owner: userJson(hub, repository.owner),
    private: repository.private,
    visibility: repository.private ? "private" : "public",
    fork: repository.parent !== undefined,
    default_branch: repository.defaultBranch,
    url,
    has_issues: true,
    topics: [],
    ...links(url, REPOSITORY_LINKS),
    ...fields("html_url svn_url", web),
    ...fields("clone_url git_url ssh_url", `${web}.git`),
    ...fields("created_at updated_at pushed_at", repository.createdAt),
    ...fields("open_issues open_issues_count", repository.threads.filter((thread) => !thread.closedAt).length),
    ...fields("description homepage language license mirror_url", null),
    ...fields(REPOSITORY_COUNTS, 0),
    ...fields(REPOSITORY_FEATURES, false),
  };
}
