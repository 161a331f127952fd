import { setTimeout as sleep } from "node:timers/promises";

/** Gives the condition's first truthy value, or nothing once the signal aborts. */
export async function until(condition, signal: AbortSignal) {
  while (!signal.aborted) {
    const value = await condition();
    if (value) return value;
    await sleep(50);
  }
  return undefined;
}
