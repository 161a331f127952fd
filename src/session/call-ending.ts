import type { CallResult } from "./messages.ts";

/** What went wrong with a call, in a few words, if anything did. A pipeline can exit with 0 whatever it was refused. */
export function troubleWith({ status, metadata }: Pick<CallResult, "status" | "metadata">): string | undefined {
  const exitCode = metadata?.exitCode;
  if (metadata?.refused) return "connection refused";
  if (exitCode === null) return "killed";
  if (exitCode) return `exit ${exitCode}`;
  return status === "error" ? "failed" : undefined;
}
