// Ways of writing a pattern that work in other tools, and here would leave a rule without effect.
import { FILE_PERMISSIONS } from "../../permission/defaults.ts";
import type { Rule } from "../../permission/rule.ts";
import { quote } from "../problems.ts";

const ALTERNATIVES = /\{[^{},]*,[^{}]*\}/;
/** A slash, or a port. An IPv6 address has several colons. */
const MORE_THAN_HOST = /\/|(?:^[^:]+|\]):(?:\d+|\*)$/;
const MACHINE_FOLDER = /^\/(?:\*|(?:bin|dev|etc|home|mnt|opt|private|proc|root|run|srv|sys|tmp|usr|var|Users)(?:\/|$))/;

/** Why the rule cannot mean what its author meant. */
export function misspelt({ permission, pattern, action }: Rule): string | undefined {
  if (permission === "network" && MORE_THAN_HOST.test(pattern)) {
    return `${quote(pattern)} matches no host. Write the host alone, with no scheme, port or path.`;
  }
  // An allow may come from `/agent remember`, and name a file that does have braces.
  if (FILE_PERMISSIONS.includes(permission) && action !== "allow" && ALTERNATIVES.test(pattern)) {
    return `The braces in ${quote(pattern)} are not expanded. Write a rule for each choice.`;
  }
  return undefined;
}

/** In `.gitignore` and CODEOWNERS a leading slash is the repository's root. Here it is the machine's. */
export function rootedLikeGit({ permission, pattern }: Rule): string | undefined {
  if (!["read", "edit"].includes(permission) || !pattern.startsWith("/") || MACHINE_FOLDER.test(pattern))
    return undefined;
  return `${quote(pattern)} matches only outside the repository. For a path inside it, write ${quote(pattern.slice(1))}.`;
}
