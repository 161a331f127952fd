import { randomBytes } from "node:crypto";
import { verify } from "hono/jwt";
import { type Hub, type Permissions, Refusal, type Token } from "./state.ts";

const HOUR = 3_600_000;

export function issueToken(hub: Hub, grant: Omit<Token, "expiresAt">): { token: string; expiresAt: number } {
  const random = (bytes: number): string => randomBytes(bytes).toString("base64url");
  const token = `ghs_${hub.app.id}_${random(30)}.${random(280)}.${random(32)}-${random(32)}`;
  const expiresAt = hub.now() + HOUR;
  hub.tokens.set(token, { ...grant, expiresAt });
  return { token, expiresAt };
}

export function authenticate(hub: Hub, secret: string | undefined): Token {
  if (!secret) throw new Refusal(401, "Requires authentication");
  const token = hub.tokens.get(secret);
  if (!token || token.expiresAt <= hub.now()) throw new Refusal(401, "Bad credentials");
  return token;
}

/** Judged by the real clock, since that is the one the App signs by. */
export async function authenticateApp(hub: Hub, jwt: string | undefined): Promise<void> {
  const claims = await verify(jwt ?? "", hub.app.publicKey, "RS256").catch(() => {
    throw new Refusal(401, "A JSON web token could not be decoded");
  });
  if (String(claims.iss) !== String(hub.app.id)) throw new Refusal(401, "Integration not found");
  if ((claims.exp ?? Number.POSITIVE_INFINITY) > Date.now() / 1000 + 600) {
    throw new Refusal(401, "'Expiration time' claim ('exp') is too far in the future");
  }
}

export function allows(permissions: Permissions, name: string, level: "read" | "write"): boolean {
  return permissions[name] === "write" || permissions[name] === level;
}
