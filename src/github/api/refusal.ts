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
