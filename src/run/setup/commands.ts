import { stripVTControlCharacters } from "node:util";
import type { Crew } from "../../agent/agent.ts";
import { remainingMs } from "../../agent/budget.ts";
import type { Result } from "../../sandbox/protocol/methods.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { EventOf, Start } from "../../session/events.ts";
import { type CacheParts, consultCache, type Lookup } from "./cache.ts";

export const OUTPUT = { maxLines: 200, maxBytes: 16_000 };
/** A run that parked because its time was up must still be able to come back. */
const LEAST_MS = 10 * 60_000;

/** Runs `setup` on code that only writers could push, with its wider network. A fork's changes come afterwards. */
export async function runSetup(crew: Crew, parts: CacheParts): Promise<void> {
  const { config, session, sandbox, signal } = crew;
  const { restored, save } = await consultCache(parts, { ...crew, commit: trustedCommit(parts.start) });
  if (restored) {
    for (const step of cachedSteps(config.setup, restored)) {
      await session.record({ type: "setup.finished", ...step, hosts: restored.hosts });
    }
  } else {
    const hosts = await runCommands(crew);
    await save?.(hosts);
  }
  await checkOutFork(sandbox, parts.start, signal);
}

/** What is journalled of commands that the cache stood in for. The first has the time that it took. */
export function cachedSteps(
  commands: readonly string[],
  { commit, ms }: NonNullable<Lookup["restored"]>,
): Omit<EventOf<"setup.finished">, "type">[] {
  return commands.map((command, index) => ({ command, exitCode: 0, output: "", ms: index ? 0 : ms, cached: commit }));
}

/** Resolves to the hosts that they reached. */
async function runCommands(crew: Crew): Promise<string[]> {
  const { config, run, session, sandbox, doorman, signal } = crew;
  const shell = (command: string): Promise<Result<"process.run">> => {
    const timeoutMs = Math.ceil(Math.max(remainingMs(crew), run.briefed ? LEAST_MS : 1));
    return sandbox.call("process.run", { command, timeoutMs, ...OUTPUT }, { signal });
  };

  const reached = new Set<string>();
  for (const command of config.setup) {
    const began = Date.now();
    const { exitCode, output: written, timedOut, hosts } = await doorman.duringSetup(() => shell(command));
    const output = asText(written);
    await session.record({ type: "setup.finished", command, exitCode, output, hosts, ms: Date.now() - began });
    if (timedOut) throw new Error(`Setup ran out of the run's ${config.budget.minutes} minutes: ${command}`);
    if (exitCode !== 0) throw new Error(`Setup failed with exit code ${exitCode}: ${command}`);
    for (const host of hosts) reached.add(host);
  }
  sandbox.disconnect();
  return [...reached];
}

/** Many tools colour and redraw their output even without a terminal, and a comment would show that as litter. */
export function asText(output: string): string {
  return stripVTControlCharacters(output)
    .replace(/\r+\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "");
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
