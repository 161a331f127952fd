import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BareRepository, type Files } from "./bare-repository.ts";
import { PUSH_HOOK } from "./push-hook.ts";
import {
  type Account,
  account,
  findRepository,
  type Hub,
  type Installation,
  type Permissions,
  type Repository,
  type Role,
  timestamp,
} from "./state.ts";

export const APP_PERMISSIONS: Permissions = {
  metadata: "read",
  contents: "write",
  issues: "write",
  pull_requests: "write",
  checks: "write",
  actions: "read",
  statuses: "read",
};

export interface RepositoryOptions {
  readonly owner?: string;
  readonly name?: string;
  readonly files?: Files;
  readonly defaultBranch?: string;
  readonly private?: boolean;
  /** Whether draft pull requests are supported. */
  readonly drafts?: boolean;
  readonly protectedBranches?: readonly string[];
  readonly labels?: readonly string[];
  /** Beside `maintainer`, who may write, and `reader`, who may not. */
  readonly roles?: Readonly<Record<string, Role>>;
  /** What the App may do here. Given this, the repository gets an installation of its own. */
  readonly permissions?: Permissions;
}

const GIT_CONFIG = `[receive]
  hideRefs = refs/pull
  procReceiveRefs = refs/heads
  autogc = false
[gc]
  auto = 0
[maintenance]
  auto = false
[uploadpack]
  allowAnySHA1InWant = true
  allowFilter = true
`;

export function createRepository(hub: Hub, options: RepositoryOptions): Repository {
  const id = hub.nextId();
  const owner = account(hub, options.owner ?? "example", "Organization");
  const defaultBranch = options.defaultBranch ?? "main";
  const git = initialise(hub, id, defaultBranch);
  const files = options.files ?? { "README.md": "# Example\n" };
  git.commit(defaultBranch, { parents: [], author: "maintainer", message: "Start the project", files });
  const roles = Object.entries<Role>({ maintainer: "write", reader: "read", ...options.roles });
  const repository: Repository = {
    id,
    owner,
    name: options.name ?? `project-${hub.repositories.length + 1}`,
    private: options.private ?? false,
    defaultBranch,
    drafts: options.drafts ?? true,
    createdAt: timestamp(hub.now()),
    installation: install(hub, owner, options.permissions ?? APP_PERMISSIONS),
    git,
    roles: new Map(roles.map(([login, role]) => [account(hub, login), role])),
    protectedBranches: new Set(options.protectedBranches),
    signedBranches: new Set(),
    labels: [...(options.labels ?? [])],
    threads: [],
    statuses: [],
    checkRuns: [],
  };
  hub.repositories.push(repository);
  return repository;
}

/** This person's fork, made on first use. The App is not installed there. */
export function forkOf(hub: Hub, parent: Repository, owner: Account): Repository {
  const existing = findRepository(hub, `${owner.login}/${parent.name}`);
  if (existing) return existing;
  const id = hub.nextId();
  const git = initialise(hub, id, parent.defaultBranch);
  git.run(["fetch", "--quiet", parent.git.folder, "refs/heads/*:refs/heads/*"]);
  const own = { roles: new Map(), protectedBranches: new Set<string>(), threads: [], installation: undefined };
  const fork: Repository = { ...parent, ...own, id, owner, parent, git, labels: [] };
  hub.repositories.push(fork);
  return fork;
}

export function roleOf(repository: Repository, who: Account): Role {
  if (who.type === "Bot") return "none";
  return repository.roles.get(who) ?? (repository.private ? "none" : "read");
}

function install(hub: Hub, owner: Account, permissions: Permissions): Installation {
  const existing = hub.installations.find((each) => each.owner === owner && each.permissions === permissions);
  if (existing) return existing;
  const installation = { id: hub.nextId(), owner, permissions };
  hub.installations.push(installation);
  return installation;
}

function initialise(hub: Hub, id: number, defaultBranch: string): BareRepository {
  const git = new BareRepository(join(hub.folder, `${id}.git`));
  mkdirSync(join(git.folder, "hooks"), { recursive: true });
  git.run(["init", "--quiet", "--bare", "--template=", `--initial-branch=${defaultBranch}`]);
  appendFileSync(join(git.folder, "config"), GIT_CONFIG);
  writeFileSync(join(git.folder, "hooks", "proc-receive"), PUSH_HOOK, { mode: 0o755 });
  return git;
}
