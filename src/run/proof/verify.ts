import { join } from "node:path";
import type { Stage } from "../../git/types.ts";
import { failureOf, type Verification, verificationOf } from "../../session/proof.ts";
import { removeFolder } from "../folder.ts";
import type { Job } from "../job.ts";
import { runCommands } from "../setup/commands.ts";
import { openWorkspace } from "../workspace.ts";

/** For starting the sandbox and laying the tree out, beside the commands' own time. */
const GRACE_MS = 15 * 60_000;

/**
 * Runs `verify` on a tree of the stage, in a sandbox that no agent has been in, unless the journal has the result.
 * The commands are journalled together: a later one may need what an earlier one built, so half a result is no use.
 */
export async function verifyTree(job: Job, stage: Stage, tree: string, signal: AbortSignal): Promise<Verification> {
  const { run, session, config, environment } = job;
  const known = verificationOf(run, tree);
  if (known) return known;

  signal.throwIfAborted();
  const folder = join(job.folder, `verify-${tree}`);
  const limitMs = Math.ceil(config.budget.minutes * 60_000);
  const deadline = Date.now() + limitMs;
  const workspace = await openWorkspace(job, {
    folder,
    change: { stage, tree },
    lifetimeMs: limitMs + GRACE_MS,
    signal,
    timeLeftMs: () => deadline - Date.now(),
  });
  try {
    await workspace.ready;
    const results = [...workspace.results];
    if (!failureOf({ checks: results })) results.push(...(await runCommands(workspace, "verify", environment.verify)));
    const checks = results.map(({ savedTo: _, fatal: __, ...check }) => check);
    await session.record({ type: "tree.verified", tree, checks });
    return { tree, checks };
  } finally {
    await workspace.close();
    await removeFolder({ folder, log: job.log });
  }
}
