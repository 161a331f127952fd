import type { Crew } from "../agent/agent.ts";
import { remainingMs } from "../agent/budget.ts";
import type { Result } from "../sandbox/protocol/methods.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Start } from "../session/events.ts";

export const OUTPUT = { maxLines: 200, maxBytes: 16_000 };
/** A run that parked because its time was up must still be able to come back. */
const LEAST_MS = 10 * 60_000;

/** Runs `setup` on code that only writers could push, with its wider network. A fork's changes come afterwards. */
export async function runSetup(crew: Crew, start: Start): Promise<void> {
  const { config, run, session, sandbox, doorman, signal } = crew;
  const shell = (command: string): Promise<Result<"process.run">> => {
    const timeoutMs = Math.ceil(Math.max(remainingMs(crew), run.briefed ? LEAST_MS : 1));
    return sandbox.call("process.run", { command, timeoutMs, ...OUTPUT }, { signal });
  };

  for (const command of config.setup) {
    const began = Date.now();
    const { exitCode, output, timedOut, hosts } = await doorman.duringSetup(() => shell(command));
    await session.record({ type: "setup.finished", command, exitCode, output, hosts, ms: Date.now() - began });
    if (timedOut) throw new Error(`Setup ran out of the run's ${config.budget.minutes} minutes: ${command}`);
    if (exitCode !== 0) throw new Error(`Setup failed with exit code ${exitCode}: ${command}`);
  }
  sandbox.disconnect();
  await checkOutFork(sandbox, start, signal);
}

/** The commit that a workspace begins at, and that `setup` first runs on. */
export function trustedCommit(start: Start): string {
  return start.fork ? start.policy : start.commit;
}

export async function checkOutFork(sandbox: Sandbox, start: Start, signal: AbortSignal): Promise<void> {
  if (!start.fork) return;
  const command = `git -c core.hooksPath=/dev/null checkout -qf --detach ${start.commit}`;
  const { exitCode, output } = await sandbox.call(
    "process.run",
    { command, timeoutMs: LEAST_MS, ...OUTPUT },
    { signal },
  );
  if (exitCode !== 0) throw new Error(`The fork's commit could not be checked out: ${output}`);
}
