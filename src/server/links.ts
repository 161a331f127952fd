import { createHmac, hkdfSync, timingSafeEqual } from "node:crypto";
import type { Queries } from "../store/database.ts";
import { isConfidential } from "../store/runs.ts";
import type { Settings } from "./settings.ts";

const HOUR_SECONDS = 3600;
/** As long as an ask waits by default. */
const LIFETIME_HOURS = 7 * 24;

export interface Links {
  /** The session's page, signed unless the session is for the operator alone. Absent without a public address. */
  url(session: string): Promise<string | undefined>;
  /** Whether `link`, the value of `?link=`, lets its bearer read the session now. */
  mayRead(session: string, link: string | undefined): Promise<boolean>;
}

/** Links are posted where the repository's readers see them, so none opens a session that `transcript: store` covers. */
export function sessionLinks({ app, publicUrl }: Pick<Settings, "app" | "publicUrl">, db: Queries): Links {
  if (!app || !publicUrl) return { url: async () => undefined, mayRead: async () => false };
  // Not from the webhook's secret: a person chose that, and a public signature would let anyone test guesses at it.
  const key = Buffer.from(hkdfSync("sha256", app.privateKey, "", "countersign session links", 32));
  const sign = (session: string, expiry: number): string =>
    `${expiry}.${createHmac("sha256", key).update(`${expiry}.${session}`).digest("base64url")}`;

  return {
    async url(session) {
      const page = `${publicUrl}/sessions/${session}`;
      if (await isConfidential(db, session)) return page;
      // On the hour, so that a comment with nothing new to say needs no edit.
      const expiry = (Math.ceil(Date.now() / 1000 / HOUR_SECONDS) + LIFETIME_HOURS) * HOUR_SECONDS;
      return `${page}?link=${sign(session, expiry)}`;
    },
    async mayRead(session, link = "") {
      const expiry = expiryOf(link);
      const [given, genuine] = [Buffer.from(link), Buffer.from(sign(session, expiry / 1000))];
      const signed = given.length === genuine.length && timingSafeEqual(given, genuine);
      return signed && Date.now() < expiry && !(await isConfidential(db, session));
    },
  };
}

/** When a link claims to expire, in milliseconds since the epoch. */
export function expiryOf(link: string): number {
  return Number.parseInt(link, 10) * 1000;
}
