import { stripVTControlCharacters } from "node:util";
import type { Doorman } from "../../agent/doorman.ts";
import { isRepositoryProbe } from "../../environment/registries/late-fetches.ts";
import type { Params } from "../../sandbox/protocol/methods.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import { type Check, failureOf } from "../../session/proof.ts";

const OUTPUT = { maxLines: 200, maxBytes: 16_000 };

/** What a project's own commands are run with. */
export interface Shell {
  readonly sandbox: Sandbox;
  readonly doorman: Doorman;
  readonly signal: AbortSignal;
  /** How long the next command may take. */
  timeLeftMs(): number;
  readonly watcher?: CommandWatcher;
}

export interface CommandWatcher {
  started?(command: Pick<Check, "phase" | "command">): void | Promise<void>;
  output?(text: string): void;
  finished?(result: CommandResult): void | Promise<void>;
}

export interface CommandResult extends Check {
  /** The file in the sandbox that has the whole output, where `output` is only its end. */
  readonly savedTo?: string;
  /** Set when the command took its sandbox down. */
  readonly fatal?: true;
  /** The hosts that it could not reach. */
  readonly refused?: readonly string[];
}

/** Runs the commands in order, until one fails. */
export async function runCommands(
  shell: Shell,
  phase: Check["phase"],
  commands: readonly string[],
): Promise<CommandResult[]> {
  const checks: CommandResult[] = [];
  // A sandbox that never starts says nothing of the commands, so that failure is thrown.
  if (commands.length > 0)
    await shell.sandbox.call("process.run", { command: ":", timeoutMs: 60_000, ...OUTPUT }, shell);
  for (const command of commands) {
    if (isRepositoryProbe(command)) {
      const result = await runCommand({ ...shell, watcher: undefined }, phase, command);
      if (result.fatal) checks.push(result);
    } else checks.push(await runCommand(shell, phase, command));
    if (failureOf({ checks })) break;
  }
  return checks;
}

export async function runCommand(
  shell: Shell,
  phase: Check["phase"],
  command: string,
  options: Partial<Pick<Params["process.run"], "variables" | "maxLines" | "maxBytes">> = {},
): Promise<CommandResult> {
  const { sandbox, doorman, signal, watcher } = shell;
  await watcher?.started?.({ phase, command });
  const began = Date.now();
  const params = {
    command,
    timeoutMs: Math.ceil(Math.max(shell.timeLeftMs(), 1)),
    ...OUTPUT,
    ...options,
    variables: { CI: "true", ...options.variables },
  };
  const { timedOut, output, ...ending } = await sandbox
    .call("process.run", params, { signal, onOutput: watcher?.output })
    .catch((error) => {
      if (signal.aborted || !(error instanceof SandboxError)) throw error;
      return { exitCode: null, timedOut: false, output: error.message, fatal: true as const };
    });
  const refused = doorman.takeRefused();
  const note = refused.length > 0 ? `\n[Connections to ${refused.join(", ")} were refused.]` : "";
  const result = {
    phase,
    command,
    ...ending,
    ...(timedOut && { timedOut }),
    ...(refused.length > 0 && { refused }),
    output: asText(output) + note,
    ms: Date.now() - began,
  };
  await watcher?.finished?.(result);
  return result;
}

/** Many tools colour and redraw their output even without a terminal, and a comment would show that as litter. */
export function asText(output: string): string {
  return stripVTControlCharacters(output)
    .replace(/\r+\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "");
}
