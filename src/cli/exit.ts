import type { RunStatus } from "../session/verdict.ts";

export const EXIT = { finished: 0, failed: 1, usage: 2, parked: 3, outOfBudget: 4 } as const;

/** The command line or a setting is wrong. The message names what to change. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** By name, so that telling them apart does not load the modules that define them. */
const USAGE_ERRORS = ["UsageError", "ConfigError", "SettingsError", "ModelSetupError"];

export function exitCodeOfError(error: Error): number {
  return USAGE_ERRORS.includes(error.name) ? EXIT.usage : EXIT.failed;
}

export function exitCodeOf(status: RunStatus): number {
  return status === "finished" ? EXIT.finished : status === "out-of-budget" ? EXIT.outOfBudget : EXIT.failed;
}

/** For a step whose every failure is a matter of usage or set-up. */
export function asUsageError(cause: Error): never {
  throw new UsageError(cause.message, { cause });
}
