import { defaultRules, FILE_PERMISSIONS } from "./defaults.ts";
import type { Need, Policy, Rule, Verdict } from "./rule.ts";
import { compileWildcard, matchesEverything } from "./wildcard.ts";

export interface PolicyOptions {
  /** The configured rules, in written order. They follow the built-in ones. */
  readonly rules: readonly Rule[];
  readonly sandboxed: boolean;
  /** The home folder as the tools see it, which a pattern's leading `~` or `$HOME` stands for. */
  readonly home?: string;
}

interface CompiledRule {
  readonly rule: Rule;
  covers(permission: string): boolean;
  matches(need: Need): boolean;
}

/** The last matching rule wins, except that a catch-all `allow` leaves a built-in `ask` standing. */
export function compilePolicy({ rules, sandboxed, home }: PolicyOptions): Policy {
  const defaults = defaultRules(sandboxed).map((rule) => compileRule(rule, home));
  const configured = rules.map((rule) => compileRule(rule, home));
  const all = [...defaults, ...configured];

  function decide(need: Need): Rule | undefined {
    const builtIn = lastMatch(defaults, need);
    const written = lastMatch(configured, need);
    if (written?.action !== "allow" || builtIn?.action !== "ask") return written ?? builtIn;
    const deliberate = configured.findLast(({ rule, matches }) => isDeliberate(rule, need) && matches(need))?.rule;
    return deliberate?.action === "allow" ? deliberate : builtIn;
  }

  return {
    judge(need: Need): Verdict {
      const rule = decide(need);
      return rule ? { action: rule.action, rule } : { action: "ask" };
    },
    deniesOutright(permission: string): boolean {
      const decisive = all.findLast(
        ({ rule, covers }) => covers(permission) && (rule.action !== "deny" || matchesEverything(rule.pattern)),
      );
      return decisive?.rule.action === "deny";
    },
  };
}

function compileRule(rule: Rule, home: string | undefined): CompiledRule {
  const covers = compileWildcard(rule.permission);
  const fits = compileWildcard(home ? rule.pattern.replace(/^(?:~|\$HOME)(?=\/|$)/, () => home) : rule.pattern);
  return { rule, covers, matches: (need) => covers(need.permission) && fits(need.subject) };
}

function lastMatch(rules: readonly CompiledRule[], need: Need): Rule | undefined {
  return rules.findLast(({ matches }) => matches(need))?.rule;
}

/** Whether a rule names the permission and, for files, has more in its pattern than wildcards and separators. */
function isDeliberate(rule: Rule, { permission }: Need): boolean {
  return rule.permission === permission && (!FILE_PERMISSIONS.includes(permission) || /[^*?./\\ ]/.test(rule.pattern));
}
