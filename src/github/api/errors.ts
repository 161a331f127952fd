import { Outage } from "../../session/outage.ts";

// What a failed request to GitHub means.

/** Whether GitHub answered with a "no" that another attempt would not change. Rate limits pass, so they are not. */
export function isRefusal(error: unknown): boolean {
  const { status, message } = error as { status?: number; message?: string };
  return [403, 404, 410, 422].includes(status ?? 0) && !/rate limit/i.test(message ?? "");
}

/** For `catch`: a refusal is an answer, and anything else stays a fault. */
export function unlessRefused(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
  return undefined;
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof Error ? (error as { status?: number }).status : undefined;
}

/** For `catch`: a 404 is an answer, and anything else stays a fault. */
export function unlessMissing(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
  return undefined;
}

/** For `catch` on a GraphQL request, which is also refused with status 200 and a list of errors. */
export function unlessDeclined(error: unknown): undefined {
  const { name, message } = error as Error;
  if (name !== "GraphqlResponseError") return unlessRefused(error);
  // That is how it reports its own faults and timeouts.
  if (/something went wrong/i.test(message)) throw new Outage(message, { cause: error });
  return undefined;
}
