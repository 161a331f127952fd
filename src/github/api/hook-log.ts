import { statusOf } from "./errors.ts";
import type { Http } from "./http.ts";

/** One attempt by GitHub to deliver a webhook. */
export interface Attempt {
  /** Digits. The number can be too large for JavaScript. */
  readonly id: string;
  /** The same for every attempt at one webhook. */
  readonly guid: string;
  readonly event: string;
  readonly at: Date;
  readonly arrived: boolean;
}

/** GitHub's record of the App's webhooks. */
export interface HookLog {
  /** Newest first. `next` is the cursor of the page after. */
  page(cursor?: string): Promise<{ attempts: Attempt[]; next?: string }>;
  /** Resolves to false if GitHub will not send this one again. */
  redeliver(attempt: string): Promise<boolean>;
}

/** `http` signs as the App. Octokit reads a number past 2^53 as a bigint. */
export function hookLog({ octokit }: Http): HookLog {
  return {
    async page(cursor) {
      const { data, headers } = await octokit.rest.apps.listWebhookDeliveries({ per_page: 100, cursor });
      const next = /<([^>]+)>; rel="next"/.exec(headers.link ?? "")?.[1];
      return {
        attempts: data.map(({ id, guid, event, delivered_at, status_code }) => ({
          id: String(id),
          guid,
          event,
          at: new Date(delivered_at),
          arrived: status_code >= 200 && status_code < 300,
        })),
        next: (next && new URL(next).searchParams.get("cursor")) || undefined,
      };
    },
    async redeliver(attempt) {
      try {
        await octokit.request(`POST /app/hook/deliveries/${BigInt(attempt)}/attempts`);
        return true;
      } catch (error) {
        if ([400, 404, 422].includes(statusOf(error) ?? 0)) return false;
        throw error;
      }
    },
  };
}
