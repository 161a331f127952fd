import type { TokenSource } from "./http.ts";

const RENEW_BEFORE_MS = 5 * 60_000;

/** As GitHub gives it. */
export interface InstallationToken {
  readonly token: string;
  readonly expires_at: string;
  readonly permissions?: { readonly workflows?: string };
}

/** Keeps one token in each `slot`, and has a new one minted shortly before it expires. */
export function tokenCache(): (slot: string, mint: () => Promise<InstallationToken>) => TokenSource {
  const slots = new Map<string, { readonly token: Promise<string>; renewAt: number }>();
  return (slot, mint) => (options) => {
    const known = slots.get(slot);
    if (known && !options?.fresh && Date.now() < known.renewAt) return known.token;
    const next = {
      // Requests that start together wait for one token, or fail with one refusal.
      renewAt: Number.POSITIVE_INFINITY,
      token: mint().then(
        ({ token, expires_at }) => {
          next.renewAt = Date.parse(expires_at) - RENEW_BEFORE_MS;
          return token;
        },
        (error): never => {
          next.renewAt = 0;
          throw error;
        },
      ),
    };
    slots.set(slot, next);
    return next.token;
  };
}
