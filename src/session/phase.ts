import type { Run } from "./run.ts";

export type Phase = "preparing" | "setup" | "working" | "verifying" | "publishing";

/** What a run that is at work is doing now. */
export function phaseOf(run: Run): Phase {
  if (run.ended) return "publishing";
  for (let index = run.entries.length - 1; index >= 0; index--) {
    switch (run.entries[index]?.type) {
      case "run.prepared":
        if (!run.worked) return "preparing";
        break;
      case "setup.started":
        return "setup";
      case "setup.finished":
      case "checkpoint":
      case "message":
      case "step":
      case "call.started":
        return "working";
      case "tree.proposed":
        return "verifying";
      case "work.finished":
        return "publishing";
    }
  }
  return "preparing";
}
