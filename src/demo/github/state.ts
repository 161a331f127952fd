import type { BareRepository } from "./bare-repository.ts";
import type { Webhooks } from "./webhooks.ts";

export type Json = Record<string, unknown>;
export type Permissions = Readonly<Record<string, "read" | "write">>;
export type Role = "admin" | "maintain" | "write" | "triage" | "read" | "none";
export type Membership = "active" | "pending";
export type Side = "LEFT" | "RIGHT";

/** Everything that one fake GitHub knows. */
export interface Hub {
  readonly url: string;
  readonly folder: string;
  readonly app: { readonly id: number; readonly slug: string; readonly publicKey: string };
  readonly accounts: Map<string, Account>;
  /** The members of each team, by `org/team` in lower case. */
  readonly teams: Map<string, Map<Account, Membership>>;
  readonly installations: Installation[];
  readonly tokens: Map<string, Token>;
  readonly repositories: Repository[];
  readonly webhooks: Webhooks;
  readonly listeners: Set<(change: Change) => void>;
  /** The fake's own clock, in milliseconds. */
  now(): number;
  nextId(): number;
}

export interface Account {
  readonly id: number;
  readonly login: string;
  readonly type: "User" | "Bot" | "Organization";
}

export interface Installation {
  readonly id: number;
  readonly owner: Account;
  readonly permissions: Permissions;
}

export interface Token {
  readonly account: Account;
  readonly permissions: Permissions;
  readonly expiresAt: number;
  reaches(repository: Repository): boolean;
}

export interface Repository {
  readonly id: number;
  readonly owner: Account;
  readonly name: string;
  readonly private: boolean;
  readonly defaultBranch: string;
  readonly drafts: boolean;
  readonly createdAt: string;
  /** A fork has a parent and no installation. */
  readonly parent?: Repository;
  installation?: Installation;
  readonly git: BareRepository;
  readonly roles: Map<Account, Role>;
  readonly protectedBranches: Set<string>;
  /** Those that take only signed commits. */
  readonly signedBranches: Set<string>;
  readonly labels: string[];
  readonly threads: Thread[];
  readonly statuses: CommitStatus[];
  readonly checkRuns: CheckRun[];
}

export interface CheckRun {
  readonly id: number;
  readonly by: Account;
  readonly name: string;
  readonly commit: string;
  readonly externalId: string;
  conclusion: string;
  title: string;
  summary: string;
  readonly annotations?: readonly { readonly path: string; readonly line: number; readonly message: string }[];
  /** Only a workflow's job has one. */
  readonly log?: string;
}

export interface CommitStatus {
  readonly id: number;
  readonly commit: string;
  readonly context: string;
  readonly state: "success" | "pending" | "failure" | "error";
  readonly description: string;
}

export interface Reaction {
  readonly id: number;
  readonly author: Account;
  readonly content: string;
  readonly createdAt: string;
}

export interface Post {
  readonly id: number;
  readonly author: Account;
  readonly createdAt: string;
  readonly reactions: Reaction[];
  body: string;
  updatedAt: string;
  editedAt?: string;
  editor?: Account;
  /** What it said before its first edit. */
  firstBody?: string;
}

/** An issue, or a pull request. */
export interface Thread extends Post {
  readonly repository: Repository;
  readonly number: number;
  readonly comments: Post[];
  readonly labels: string[];
  readonly assignees: Account[];
  readonly events: ThreadEvent[];
  readonly pull?: Pull;
  title: string;
  closedAt?: string;
  /** It has left its number behind, which answers as it does to a token that cannot read the new repository. */
  transferred?: true;
}

export type ThreadEvent = { readonly id: number; readonly by: Account; readonly createdAt: string } & (
  | Marking
  | { readonly action: "renamed"; readonly from: string; readonly to: string }
);

export type Marking =
  | { readonly action: "labeled" | "unlabeled"; readonly label: string }
  | { readonly action: "assigned"; readonly assignee: Account };

export interface PullThread extends Thread {
  readonly pull: Pull;
}

export interface Pull {
  readonly head: { readonly repository: Repository; readonly branch: string; commit: string };
  readonly base: { readonly branch: string; commit: string };
  draft: boolean;
  readonly reviews: Review[];
  /** Those whose review is awaited. */
  requested?: Account[];
  readonly comments: ReviewComment[];
  merge?: { readonly commit: string; readonly by: Account };
}

export interface Review extends Post {
  readonly state: "COMMENTED" | "APPROVED" | "CHANGES_REQUESTED" | "PENDING";
  readonly commit: string;
}

/** Where a review comment is. Without a line, it is on the whole file. */
export interface Anchor {
  readonly path: string;
  readonly line?: number;
  readonly startLine?: number;
  readonly side?: Side;
}

export interface ReviewComment extends Post {
  readonly review: number;
  readonly commit: string;
  readonly anchor: Anchor;
  readonly hunk: string;
  readonly replyTo?: number;
  /** Of the thread that this comment began. */
  resolved?: boolean;
}

/** Something that a person watching the repository would see happen. */
export interface Change {
  /** The webhook's name, or `reaction` or `push`, for which none is sent. */
  readonly event: string;
  readonly action: string;
  readonly repository: Repository;
  readonly by: Account;
  readonly thread?: Thread;
  readonly post?: Post;
  readonly branch?: string;
}

/** What GitHub would answer instead of doing something. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: readonly Json[] | undefined;

  constructor(status: number, message: string, errors?: readonly Json[]) {
    super(message, { cause: errors });
    this.status = status;
    this.errors = errors;
  }
}

export function invalid(resource: string, message: string, field?: string): Refusal {
  return new Refusal(422, "Validation Failed", [{ resource, code: "custom", field, message }]);
}

export function found<T>(value: T | undefined): T {
  if (value === undefined) throw new Refusal(404, "Not Found");
  return value;
}

/** GitHub's times have no fraction of a second, so neighbours often share one. */
export function timestamp(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

export function fullName(repository: Repository): string {
  return `${repository.owner.login}/${repository.name}`;
}

export function findRepository(hub: Hub, name: string): Repository | undefined {
  return hub.repositories.find((repository) => fullName(repository).toLowerCase() === name.toLowerCase());
}

export function isPull(thread: Thread): thread is PullThread {
  return thread.pull !== undefined;
}

/** The account with this login, which exists from its first mention on. */
export function account(hub: Hub, login: string, type: Account["type"] = "User"): Account {
  const isBot = login.endsWith("[bot]") || login === "Copilot";
  const known = hub.accounts.get(login.toLowerCase()) ?? { id: hub.nextId(), login, type: isBot ? "Bot" : type };
  hub.accounts.set(login.toLowerCase(), known);
  return known;
}

export function appAccount(hub: Hub): Account {
  return account(hub, `${hub.app.slug}[bot]`);
}
