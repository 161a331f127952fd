import { defaultRules } from "../../permission/defaults.ts";
import type { Rule } from "../../permission/rule.ts";
import { compileWildcard, matchesEverything } from "../../permission/wildcard.ts";

export type Line = Pick<Rule, "permission" | "pattern" | "action">;

/**
 * What to write after `rules`, which all apply to one permission, so that `grant` wins over their asks and over none of
 * their denies: the grant, each deny that it would override, and each later exception to those. No other verdict changes.
 */
export function linesToAppend(rules: readonly Line[], grant: Line): Line[] {
  const repeated: Line[] = [];
  for (const rule of stillInForce(rules, grant.pattern)) {
    const overridden = rule.action === "deny" && mayOverlap(rule.pattern, grant.pattern);
    if (!overridden && !repeated.some(({ pattern }) => mayOverlap(pattern, rule.pattern))) continue;
    repeated.push(
      rule.action === "ask" && covers(grant.pattern, rule.pattern) ? { ...grant, pattern: rule.pattern } : rule,
    );
  }
  if (!repeated.some(({ pattern }) => covers(pattern, grant.pattern))) return [grant, ...repeated];
  // A wider deny is repeated, so only the asks that were its exceptions can be allowed.
  return repeated.some((line) => !rules.includes(line)) ? repeated : [];
}

/** The rules from the last one that covers the whole pattern. Those before it decide nothing there. */
export function stillInForce(rules: readonly Line[], pattern: string): Line[] {
  return rules.slice(
    Math.max(
      0,
      rules.findLastIndex((rule) => covers(rule.pattern, pattern)),
    ),
  );
}

/** Whether a rule written under a wildcard would lift a guard if it were repeated under this permission's own name. */
export function wouldLiftGuard(rule: Line, permission: string): boolean {
  if (rule.action !== "allow" || rule.permission === permission) return false;
  return defaultRules(false).some(
    (guard) => guard.action === "ask" && guard.permission === permission && mayOverlap(guard.pattern, rule.pattern),
  );
}

/** False only when no subject can match both. */
export function mayOverlap(a: string, b: string): boolean {
  return formsOf(a).some((one) => formsOf(b).some((other) => endsAgree(one, other)));
}

/** True only when `outer` matches every subject that `inner` does. */
function covers(outer: string, inner: string): boolean {
  if (outer === inner || matchesEverything(outer)) return true;
  const forms = formsOf(inner);
  if (forms.some((form) => form.includes("**/") || (outer.includes("?") && form.includes("*")))) return false;
  return forms.every(compileWildcard(outer));
}

/** A pattern with and without its optional arguments. The home folder could be any folder. */
function formsOf(written: string): string[] {
  const pattern = written.replaceAll("\\", "/").replace(/^(?:~|\$HOME)(?=\/|$)/, "*");
  return written.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern];
}

function endsAgree(a: string, b: string): boolean {
  const [one, other] = [a.split(/\*\*\/|[*?]/), b.split(/\*\*\/|[*?]/)];
  if (one.length === 1) return compileWildcard(b)(a);
  if (other.length === 1) return compileWildcard(a)(b);
  const [headA = "", headB = "", tailA = "", tailB = ""] = [one[0], other[0], one.at(-1), other.at(-1)];
  return (headA.startsWith(headB) || headB.startsWith(headA)) && (tailA.endsWith(tailB) || tailB.endsWith(tailA));
}
