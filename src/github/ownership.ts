import { isBy } from "./api/connection.ts";
import type { Thread } from "./types.ts";

export function isAgentBranch(branch: string): boolean {
  return /^agent(?:\/|-(?:issue|pr|run|remember)-\d)/.test(branch);
}

/** With a person's token, or one that other workflows share, the login alone does not make a pull request ours. */
export function isOwnPull({ author, pull }: Thread, login: string): boolean {
  return pull !== undefined && !pull.fork && isAgentBranch(pull.head.branch) && isBy({ login: author }, login);
}

/** Every workflow's checks come from one app, so there ours are known by their name. */
export function isOwnCheck(check: { readonly name?: string | null; readonly app?: string }, login: string): boolean {
  if (check.app && check.app !== "github-actions") return isBy({ login: `${check.app}[bot]` }, login);
  return /^countersign\b/i.test(check.name ?? "");
}
