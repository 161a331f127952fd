import { existsSync, readFileSync } from "node:fs";
import { formatPointer, parsePointer } from "../../git/lfs/pointer.ts";
import type { Commit, Files } from "./bare-repository.ts";
import { type By, FakePullRequest, FakeThread, person, pushFiles } from "./fake-thread.ts";
import { type NewThread, openIssue } from "./issues.ts";
import { webUrl } from "./json/accounts.ts";
import { lfsPath, storeLfs } from "./lfs.ts";
import { branchMoved, openPull } from "./pulls.ts";
import { forkOf } from "./repositories.ts";
import { account, type CheckRun, found, fullName, type Hub, isPull, type Repository, type Role } from "./state.ts";
import { deselect, uninstall } from "./uninstall.ts";

export interface PullRequestOptions extends Partial<NewThread>, By {
  /** Committed to the branch first. Without them, the branch must exist. */
  readonly files?: Files;
  readonly branch?: string;
  readonly base?: string;
  readonly draft?: boolean;
  /** The branch is in the author's fork, and the author is `contributor` unless named. */
  readonly fork?: boolean;
}

/** A repository as people use it. They act as `maintainer` unless `by` names someone else. */
export class FakeRepository {
  readonly id: number;
  readonly owner: string;
  readonly name: string;
  readonly fullName: string;
  readonly installation: number;
  readonly cloneUrl: string;
  readonly defaultBranch: string;
  private readonly hub: Hub;
  private readonly state: Repository;

  constructor(hub: Hub, state: Repository) {
    this.hub = hub;
    this.state = state;
    this.id = state.id;
    this.owner = state.owner.login;
    this.name = state.name;
    this.fullName = fullName(state);
    this.installation = found(state.installation).id;
    this.cloneUrl = `${webUrl(hub, state)}.git`;
    this.defaultBranch = state.defaultBranch;
  }

  /** Takes the App off this repository. Gives the way to put it back. */
  deselect(): () => void {
    return deselect(this.hub, this.state);
  }

  /** Deletes the installation, with whatever other repositories it has. */
  uninstall(): void {
    uninstall(this.hub, found(this.state.installation));
  }

  createIssue({ title = "Something is wrong", by, ...issue }: Partial<NewThread> & By = {}): FakeThread {
    return new FakeThread(this.hub, openIssue(this.hub, this.state, person(this.hub, { by }), { ...issue, title }));
  }

  openPullRequest(options: PullRequestOptions): FakePullRequest {
    const { title = "Make a change", base = this.defaultBranch, files, fork } = options;
    const branch = options.branch ?? `change-${this.state.threads.length + 1}`;
    const by = person(this.hub, { by: options.by ?? (fork ? "contributor" : undefined) });
    const repository = fork ? forkOf(this.hub, this.state, by) : this.state;
    if (files) pushFiles(this.hub, repository, files, { branch, from: base, message: title, by: by.login });
    const thread = openPull(this.hub, this.state, by, { ...options, title, base, head: { repository, branch } });
    return new FakePullRequest(this.hub, thread);
  }

  /** Commits to a branch, by default the default one, from which a new branch starts. Gives the commit. */
  push(files: Files, options: By & { branch?: string; message?: string } = {}): string {
    return pushFiles(this.hub, this.state, files, { branch: this.defaultBranch, ...options });
  }

  deleteBranch(branch: string, options: By = {}): void {
    this.state.git.run(["update-ref", "-d", `refs/heads/${branch}`]);
    branchMoved(this.hub, this.state, branch, person(this.hub, options));
  }

  /** Refuses pushes over HTTP to this branch. */
  protect(branch: string): void {
    this.state.protectedBranches.add(branch);
  }

  /** Refuses every commit on this branch that the API did not sign. */
  requireSignatures(branch: string): void {
    this.state.signedBranches.add(branch);
  }

  /** Runs git in the repository itself, and gives its output. */
  git(...args: string[]): string {
    return this.state.git.run(args);
  }

  setRole(login: string, role: Role): void {
    this.state.roles.set(account(this.hub, login), role);
  }

  branches(): string[] {
    return [...this.state.git.branches().keys()];
  }

  file(path: string, revision = this.defaultBranch): string | undefined {
    return this.state.git.file(revision, path);
  }

  /** Uploads content, as `git lfs push` would. Gives the pointer to commit. */
  storeLfs(content: string | Uint8Array): string {
    return formatPointer(storeLfs(this.state, Buffer.from(content))).toString();
  }

  /** The content of a file that is a pointer, if it has been uploaded. */
  lfsFile(path: string, revision = this.defaultBranch): Buffer | undefined {
    const pointer = parsePointer(Buffer.from(this.file(path, revision) ?? ""));
    const stored = pointer && lfsPath(this.state, pointer);
    return stored && existsSync(stored) ? readFileSync(stored) : undefined;
  }

  paths(revision = this.defaultBranch): string[] {
    return this.state.git.paths(revision);
  }

  /** Of a branch or a range such as `main..fix`, newest first. */
  commits(range = this.defaultBranch): Commit[] {
    return this.state.git.log(range);
  }

  /** Oldest first. */
  checkRuns(): readonly CheckRun[] {
    return this.state.checkRuns;
  }

  /** Open and closed, oldest first. */
  pullRequests(): FakePullRequest[] {
    return this.state.threads.filter(isPull).map((thread) => new FakePullRequest(this.hub, thread));
  }
}
