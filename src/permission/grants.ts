import type { Need } from "./rule.ts";
import { compileWildcard } from "./wildcard.ts";

/** Whether an earlier `always` answers this need. Nobody can have approved what cannot be known. */
export function covers(grant: { readonly permission: string; readonly pattern: string }, need: Need): boolean {
  if (need.unknown !== undefined || grant.permission !== need.permission) return false;
  return compileWildcard(grant.pattern)(need.template ?? need.subject);
}
