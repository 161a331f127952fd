import { rm } from "node:fs/promises";
import { withRepositoryProbe } from "../environment/registries/late-fetches.ts";
import type { Stage } from "../git/types.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { removeFolder } from "./folder.ts";
import type { Job } from "./job.ts";
import { openSandbox, type SandboxOptions, type SandboxParts, type WorkFolder, type Workspace } from "./sandbox.ts";

export type WorkspaceParts = SandboxParts & Pick<Job, "mirror" | "start" | "log">;

export interface WorkspaceOptions extends SandboxOptions {
  /** It is made anew. Once a sandbox has had it, the worker only deletes it. */
  readonly folder: string;
  /** A tree to check out as one more commit, so that `setup` builds the change itself. */
  readonly change?: { readonly stage: Stage; readonly tree: string };
}

const CHECKOUT_MS = 10 * 60_000;

/**
 * Checks the run's commit out, and gives it a sandbox with the repository's environment. Only on the default branch's
 * commit may `setup` reach any host. Anywhere else the model or a stranger may have written what it runs.
 */
export async function openWorkspace(given: WorkspaceParts, options: WorkspaceOptions): Promise<Workspace> {
  const { mirror, start, session, run } = given;
  const files = mirror.files(start.policy);
  const environment = await withRepositoryProbe(given.environment, files);
  const parts = { ...given, environment };
  const { folder, change, signal } = options;
  // An agent's `setup` runs on the default branch, and a fork's files are laid over its result.
  const overlay = start.fork && !change && environment.setup.length > 0;
  const commit = overlay ? start.policy : start.commit;
  const trusted = commit === start.policy && !change;
  const workFolder: WorkFolder = {
    workspace: folder,
    borrowed: [mirror.objects],
    files,
    async checkOut() {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
      const laid = change && { tree: change.tree, pack: await change.stage.pack([change.tree], [commit]) };
      await mirror.checkout(commit, folder, laid);
    },
    subject: {
      id: change?.tree ?? commit,
      versions: () => (change ? change.stage.versions(change.tree) : mirror.versions(commit)),
    },
    allowedHosts: trusted ? undefined : () => defaultBranchHosts(parts, options),
    async afterSetup(sandbox, hosts) {
      const known = environment.setup.length === 0 || run.all("setup.reached").length > 0;
      if (!known) await session.record({ type: "setup.reached", hosts });
      if (overlay) await checkOutFork(sandbox, start.commit, signal);
    },
  };
  return openSandbox(parts, workFolder, options);
}

/** The hosts that `setup` reaches on the default branch. A run that does not know them yet runs it there to see. */
async function defaultBranchHosts(parts: WorkspaceParts, options: WorkspaceOptions): Promise<readonly string[]> {
  const { run, start, environment, log } = parts;
  if (run.all("setup.reached").length === 0) {
    const folder = `${options.folder}-default`;
    const trial = await openWorkspace(
      { ...parts, start: { ...start, commit: start.policy }, environment: { ...environment, start: [] } },
      { ...options, folder, change: undefined, watcher: undefined },
    );
    await trial.ready.finally(trial.close);
    await removeFolder({ folder, log });
  }
  return run.all("setup.reached").flatMap(({ hosts }) => hosts);
}

async function checkOutFork(sandbox: Sandbox, commit: string, signal: AbortSignal): Promise<void> {
  const command = `git -c core.hooksPath=/dev/null checkout -qf --detach ${commit}`;
  const limits = { timeoutMs: CHECKOUT_MS, maxLines: 20, maxBytes: 2_000 };
  const { exitCode, output } = await sandbox.call("process.run", { command, ...limits }, { signal });
  if (exitCode !== 0) throw new Error(`The fork's commit could not be checked out: ${output}`);
}
