import type { Entry } from "./events.ts";
import { Run } from "./run.ts";

/** Oldest first, each from its own entries alone. */
export function runsOf(entries: readonly Entry[]): Run[] {
  const runs: Run[] = [];
  for (const entry of entries) {
    if (entry.type === "run.started") runs.push(new Run(entry, undefined));
    runs.at(-1)?.apply(entry);
  }
  return runs;
}
