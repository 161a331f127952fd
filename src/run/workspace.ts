import { join } from "node:path";
import { remainingMs } from "../agent/budget.ts";
import type { Config } from "../config/config.ts";
import type { Result } from "../sandbox/protocol/methods.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Job } from "./job.ts";

/** How much longer than the run's budget a sandbox may live, for the last checkpoint. */
const GRACE_MS = 10 * 60_000;
const SETUP_OUTPUT = { maxLines: 200, maxBytes: 16_000 };

export function sandboxLifetimeMs({ budget }: Config): number {
  return budget.minutes * 60_000 + GRACE_MS;
}

/** Checks the repository out and hands the folder to a sandbox. From then on the worker does not touch it. */
export async function openWorkspace(job: Job): Promise<Sandbox> {
  const { start, mirror, config, run } = job;
  const workspace = join(job.folder, "workspace");
  await mirror.checkout(start.fork ? start.policy : start.commit, workspace);
  return job.engine.start({
    workspace,
    borrowed: [mirror.objects],
    image: config.image,
    label: run.id,
    lifetimeMs: sandboxLifetimeMs(config),
  });
}

/** Runs `setup` on code that only writers could push. A fork's changes are laid on top afterwards. */
export async function runSetup(job: Job, sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const { config, run, session, start } = job;
  const shell = (command: string): Promise<Result<"process.run">> => {
    const timeoutMs = Math.max(Math.round(remainingMs({ budget: config.budget, run })), 1);
    return sandbox.call("process.run", { command, timeoutMs, ...SETUP_OUTPUT }, { signal });
  };

  for (const command of config.setup) {
    const began = Date.now();
    const { exitCode, output, timedOut } = await shell(command);
    await session.record({ type: "setup.finished", command, exitCode, output, ms: Date.now() - began });
    if (timedOut) throw new Error(`Setup ran out of the run's ${config.budget.minutes} minutes: ${command}`);
    if (exitCode !== 0) throw new Error(`Setup failed with exit code ${exitCode}: ${command}`);
  }

  if (!start.fork) return;
  const { exitCode, output } = await shell(`git -c core.hooksPath=/dev/null checkout -qf --detach ${start.commit}`);
  if (exitCode !== 0) throw new Error(`The fork's commit could not be checked out: ${output}`);
}
