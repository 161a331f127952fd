import { setTimeout as sleep } from "node:timers/promises";

export interface Finding {
  /** A `warn` leaves Countersign able to work. A `skip` could not be tried, or does not apply. */
  readonly status: "ok" | "warn" | "fail" | "skip";
  /** For a `warn` or a `fail`, it ends with the fix. */
  readonly text: string;
}

export interface Check {
  readonly name: string;
  /** What to do when it takes too long. */
  readonly ifSilent: string;
  /** Its time limit, where the usual one is too short. */
  readonly seconds?: number;
  /** A rejection is a failure, whose message names the fix. */
  run(signal: AbortSignal): Promise<Finding | Finding[]>;
}

export const ok = (text: string): Finding => ({ status: "ok", text });
export const warn = (text: string): Finding => ({ status: "warn", text });
export const fail = (text: string): Finding => ({ status: "fail", text });
export const skip = (text: string): Finding => ({ status: "skip", text });

const USUAL_SECONDS = 20;
/** After its time, a check gets long enough to kill and remove a sandbox. */
const CLEAN_UP_MS = 7_000;

/** Always resolves, within the check's time and a little more. */
export async function perform(check: Check, seconds = check.seconds ?? USUAL_SECONDS): Promise<Finding[]> {
  const deadline = new AbortController();
  const done = new AbortController();
  const running = check.run(deadline.signal).catch((error: Error) => fail(error.message));
  try {
    const found = await Promise.race([running, sleep(seconds * 1000, undefined, done)]);
    if (found) return [found].flat();
    deadline.abort();
    await Promise.race([running, sleep(CLEAN_UP_MS, undefined, done)]);
    return [fail(`No answer in ${seconds} s. ${check.ifSilent}`)];
  } finally {
    done.abort();
  }
}

/** A refused connection to a name with several addresses has a code and no message. */
export function reasonOf({ message, code }: NodeJS.ErrnoException): string | undefined {
  return message || code;
}
