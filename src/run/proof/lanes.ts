import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";

/** The cores are the machine's, so all the runs of this process count here. */
let busy = 0;

/** Gives `work` a limit on how many things it does at once: one at least, and `wanted` if so many cores are free. */
export async function withLanes<T>(wanted: number, work: (limit: LimitFunction) => Promise<T>): Promise<T> {
  const lanes = Math.max(1, Math.min(wanted, availableParallelism() - busy));
  busy += lanes;
  try {
    return await work(pLimit(lanes));
  } finally {
    busy -= lanes;
  }
}
