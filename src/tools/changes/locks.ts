import type { Sandbox } from "../../sandbox/sandbox.ts";

/** The last writer in line for each file. An entry lives no longer than its sandbox. */
const queues = new WeakMap<Sandbox, Map<string, Promise<unknown>>>();

/** Runs `work` once earlier writers of these files are done. It joins every line at once, so none can deadlock. */
export async function withLocks<T>(sandbox: Sandbox, paths: readonly string[], work: () => Promise<T>): Promise<T> {
  const last = queues.get(sandbox) ?? new Map<string, Promise<unknown>>();
  queues.set(sandbox, last);
  const turn = Promise.allSettled(paths.map((path) => last.get(path))).then(work);
  for (const path of paths) last.set(path, turn);
  try {
    return await turn;
  } finally {
    for (const path of paths) if (last.get(path) === turn) last.delete(path);
  }
}
