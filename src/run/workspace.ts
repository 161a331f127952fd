import { rm } from "node:fs/promises";
import { withRepositoryProbe } from "../environment/registries/late-fetches.ts";
import type { Stage } from "../git/types.ts";
import { hasFailed } from "../session/proof.ts";
import { type Cloned, cloneWorkspace } from "./clone/clone.ts";
import type { CloneParts } from "./clone/job-sources.ts";
import { removeFolder } from "./folder.ts";
import { notice } from "./prepare.ts";
import { openSandbox, type SandboxOptions, type SandboxParts, type WorkFolder, type Workspace } from "./sandbox.ts";
import { unlessDiskFills } from "./setback.ts";

export type WorkspaceParts = SandboxParts & CloneParts;

export interface WorkspaceOptions extends SandboxOptions {
  /** It is made anew. Once a sandbox has had it, the worker only deletes it. */
  readonly folder: string;
  /** A tree to check out as one more commit, so that `setup` builds the change itself. */
  readonly change?: { readonly stage: Stage; readonly tree: string };
}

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
  const trusted = commit === start.policy && !change && !environment.proposed;
  const later = [...(overlay ? [start.commit] : []), ...(run.merge && !change ? [run.merge.commit] : [])];
  const closed = new AbortController();
  const cloning = { commit, change, later, signal: AbortSignal.any([signal, closed.signal]) };
  async function checkOut(): Promise<Cloned> {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    const cloned = await cloneWorkspace(parts, folder, cloning);
    for (const text of cloned.notes) await notice(parts, text);
    return cloned;
  }

  const workFolder = (cloned: Cloned): WorkFolder => ({
    workspace: folder,
    borrowed: cloned.borrowed,
    files,
    checkOutAgain: checkOut,
    subject: {
      id: change?.tree ?? commit,
      fingerprint: cloned.fingerprint,
      versions: async () =>
        cloned.withContents(await (change ? change.stage.versions(change.tree) : mirror.versions(commit))),
    },
    allowedHosts: trusted ? undefined : () => defaultBranchHosts(parts, options),
    async afterSetup(sandbox, hosts) {
      const known = environment.setup.length === 0 || run.all("setup.reached").length > 0;
      if (!known) await session.record({ type: "setup.reached", hosts });
      if (overlay) await sandbox.call("setup.checkOut", { commit: start.commit }, { signal });
    },
  });
  let opened: Workspace | undefined;
  async function open(): Promise<Workspace> {
    opened = await openSandbox(parts, workFolder(await checkOut()), options);
    return opened;
  }
  try {
    const workspace = await unlessDiskFills(parts, folder, open, ({ results }) => results.some(hasFailed));
    return { ...workspace, close: () => workspace.close().finally(() => closed.abort()) };
  } catch (error) {
    closed.abort();
    await opened?.close();
    throw error;
  }
}

/** The hosts that `setup` reaches on the default branch. A run that does not know them yet runs it there to see. */
async function defaultBranchHosts(parts: WorkspaceParts, options: WorkspaceOptions): Promise<readonly string[]> {
  const { run, start, environment, log } = parts;
  if (run.all("setup.reached").length === 0 && !environment.proposed) {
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
