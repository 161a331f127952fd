import { isRefusal } from "../../src/github/api/errors.ts";
import { outlast, type Patience } from "../../src/session/outage.ts";
import { StateError } from "../ports.ts";

const OTHER_RETRIES = 4;

/** Outlasts an outage. No queue will bring a job's work back, so a failure of unknown kind gets a few attempts too. */
export function retry<T>(patience: Patience, work: () => Promise<T>): Promise<T> {
  const otherRetries = (error: unknown): number =>
    error instanceof StateError || isRefusal(error) ? 0 : OTHER_RETRIES;
  return outlast({ ...patience, otherRetries }, work);
}
