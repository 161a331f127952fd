import { constants } from "node:os";

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    // The listener stays: execa ends the process on a signal that nobody else listens for.
    process.on(name, () => {
      if (interrupted.signal.aborted) process.exit(128 + constants.signals[name]);
      interrupted.abort(new Error(`Received ${name}.`));
    });
  }
  return interrupted.signal;
}
