// All runs share the worker's event loop, so long work on a model's or a repository's text goes to a thread.
import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";

/** Up to this size, a task takes no longer than a thread takes to start. */
const MAX_INLINE_CHARACTERS = 200_000;
/** Far above what the largest allowed input takes. */
const MAX_MS = 120_000;

export interface Order {
  readonly name: string;
  readonly args: readonly unknown[];
}

export type Answer = { readonly value: unknown } | { readonly error: string };

/** The task threw, with this message, or its thread ran out of time or memory. */
export class OffloadError extends Error {
  override readonly name = "OffloadError";
}

/**
 * Calls a pure function of plain data, in a thread if its input has many `characters`. Give it as `{ task }`, under
 * the name by which `src/run/offloaded.ts` lists it.
 */
export async function offload<Args extends unknown[], Value>(
  named: Readonly<Record<string, (...args: Args) => Value>>,
  characters: number,
  ...args: Args
): Promise<Awaited<Value>> {
  const [[name, task]] = Object.entries(named) as [[string, (...args: Args) => Value]];
  if (characters <= MAX_INLINE_CHARACTERS) return await task(...args);

  const program = createRequire(import.meta.url).resolve("#root/dist/offloaded.js");
  const thread = new Worker(program, { workerData: { name, args } satisfies Order, env: {}, execArgv: [] });
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), MAX_MS);
  let answer: Answer;
  try {
    [answer] = await once(thread, "message", { signal: late.signal });
  } catch (cause) {
    throw new OffloadError("The text is too large or too tangled to work through. Use less of it at once.", { cause });
  } finally {
    clearTimeout(timer);
    await thread.on("error", () => {}).terminate();
  }
  if ("error" in answer) throw new OffloadError(answer.error);
  return answer.value as Awaited<Value>;
}
