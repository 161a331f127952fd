import { unlessAborted } from "./client.ts";
import type { Sandbox } from "./sandbox.ts";

/** Stands for a sandbox that is still being made ready. Calls wait for it, and reject with the cause if it fails. */
export function deferredSandbox({ engine, root }: Pick<Sandbox, "engine" | "root">, ready: Promise<Sandbox>): Sandbox {
  const settled = ready.catch(() => undefined);
  return {
    engine,
    root,
    call: async (method, params, options) =>
      (await unlessAborted(ready, options?.signal)).call(method, params, options),
    disconnect: () => void settled.then((sandbox) => sandbox?.disconnect()),
    close: async () => (await settled)?.close(),
  };
}
