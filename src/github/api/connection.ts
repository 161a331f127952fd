import type { Http } from "./http.ts";

/** What each part of the client works with. */
export interface Connection extends Http {
  /** The repository, as Octokit's parameters name it. */
  readonly at: { readonly owner: string; readonly repo: string };
  /** The login that we write as. */
  login(): Promise<string>;
}

/** The connection for a courtesy, which gives way near a rate limit. */
export function yielding(connection: Connection): Connection {
  return { ...connection, ...connection.yielding() };
}

/** GitHub refuses a longer comment or description. */
export const MAX_BODY = 65_536;

export function isBy(user: { readonly login: string } | null | undefined, login: string): boolean {
  return user?.login.toLowerCase() === login.toLowerCase();
}
