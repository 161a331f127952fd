/** Aborts at the first SIGINT or SIGTERM. A second one of the same kind ends the process at once. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupted.abort(new Error(`Received ${name}.`)));
  return interrupted.signal;
}
