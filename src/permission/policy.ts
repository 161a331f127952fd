import { domainToASCII } from "node:url";
import { defaultRules, FILE_PERMISSIONS } from "./defaults.ts";
import type { Action, Need, Policy, Rule, Verdict } from "./rule.ts";
import { compilePossible, compileWildcard, matchesEverything } from "./wildcard.ts";

interface PolicyOptions {
  /** The configured rules, in written order. They follow the built-in ones. */
  readonly rules: readonly Rule[];
  readonly sandboxed: boolean;
  /** The home folder as the tools see it, which a pattern's leading `~` or `$HOME` stands for. */
  readonly home?: string;
  /** Rules that the others can tighten but not loosen. Where none of them matches, they impose nothing. */
  readonly ceiling?: readonly Rule[];
  /** Lists of rules, each judged by itself. What one of them denies stays denied, and it imposes nothing else. */
  readonly held?: readonly (readonly Rule[])[];
  /** Whether this is the owner's `.github` repository, whose root may hold the rules of all the others. */
  readonly ownersHome?: boolean;
  /** What no approval could make possible. Where the other rules would ask about it, it is denied. */
  readonly futile?: readonly Rule[];
  /** Whether the publish gate will judge the real changes by these same rules, so that an edit need not be guessed at. */
  readonly gated?: boolean;
}

interface CompiledRule {
  readonly rule: Rule;
  covers(permission: string): boolean;
  /** Whatever fills the need's gaps. */
  matches(need: Need): boolean;
  /** For some way of filling them, or of reading the need. */
  couldMatch(need: Need): boolean;
}

const STRICTNESS: Readonly<Record<Action, number>> = { allow: 0, ask: 1, deny: 2 };

/** The last matching rule wins, except that a catch-all `allow` leaves a built-in `ask` standing. */
export function compilePolicy(options: PolicyOptions): Policy {
  const { rules, sandboxed, home, ceiling = [], held = [], futile = [], ownersHome, gated } = options;
  const compile = (rule: Rule): CompiledRule => compileRule(rule, home, gated);
  const defaults = defaultRules(sandboxed, ownersHome).map(compile);
  const configured = rules.map(compile);
  const limits = [
    ceiling.map(compile),
    ...held.map((list) => list.map((rule) => compile(rule.action === "ask" ? { ...rule, action: "allow" } : rule))),
  ];
  const unaskable = futile.map(compile);

  function judgeByRules(need: Need): Verdict {
    const builtIn = guardOf(need) ?? lastMatch(defaults, need);
    const written = consult(configured, need);
    if (written?.action !== "allow" || builtIn?.action !== "ask") {
      return written ?? { action: builtIn?.action ?? "ask", rule: builtIn };
    }
    const deliberate = configured.findLast(({ rule, matches }) => isDeliberate(rule, need) && matches(need))?.rule;
    const rule = deliberate?.action === "allow" ? deliberate : builtIn;
    return { action: rule.action, rule };
  }

  return {
    judge(need: Need): Verdict {
      const stricter = limits.flatMap((list) => consult(list, need) ?? []).reduce(stricterOf, judgeByRules(need));
      const rule = stricter.action === "ask" && lastMatch(unaskable, need);
      return rule ? { action: "deny", rule } : stricter;
    },
    deniesOutright: (permission) => [configured, ...limits].some((list) => deniesAll(list, permission)),
  };
}

/** The stricter of two policies' verdicts. Where they agree, the first one's rule is named. */
export function strictest(first: Policy, second: Policy | undefined): Policy {
  if (!second) return first;
  return {
    judge: (need) => stricterOf(first.judge(need), second.judge(need)),
    deniesOutright: (permission) => first.deniesOutright(permission) || second.deniesOutright(permission),
  };
}

export function isStricter(action: Action, than: Action): boolean {
  return STRICTNESS[action] > STRICTNESS[than];
}

/** Whether it asks because the need might be something that is denied. No `always` answers such an ask. */
export function fearsDeny({ action, rule }: Verdict): boolean {
  return action === "ask" && rule?.action === "deny";
}

function stricterOf(one: Verdict, other: Verdict): Verdict {
  const isGraver = one.action === "ask" && !fearsDeny(one) && fearsDeny(other);
  return isGraver || isStricter(other.action, one.action) ? other : one;
}

function guardOf({ permission, guarded: because }: Need): Rule | undefined {
  return because ? { permission, pattern: "*", action: "ask", source: "defaults", because } : undefined;
}

/** What a list of written rules says, if anything. It asks where a gap could hide something that they restrict. */
function consult(rules: readonly CompiledRule[], need: Need): Verdict | undefined {
  const index = rules.findLastIndex(({ matches }) => matches(need));
  const last = rules[index]?.rule;
  const waived = need.incidental && last && matchesEverything(last.pattern) && !deniesAll(rules, need.permission);
  const verdict = last && !waived ? { action: last.action, rule: last } : undefined;
  if (verdict?.action === "deny") return verdict;
  const possible = (action: Action): Rule | undefined =>
    rules.slice(index + 1).findLast(({ rule, couldMatch }) => rule.action === action && couldMatch(need))?.rule;
  const feared = possible("deny") ?? (verdict?.action === "ask" ? undefined : possible("ask"));
  return feared ? { action: "ask", rule: feared } : verdict;
}

function deniesAll(rules: readonly CompiledRule[], permission: string): boolean {
  const decisive = rules.findLast(
    ({ rule, covers }) => covers(permission) && (rule.action !== "deny" || matchesEverything(rule.pattern)),
  );
  return decisive?.rule.action === "deny";
}

function compileRule(rule: Rule, home: string | undefined, gated = false): CompiledRule {
  const atHome = (text: string): string => text.replace(/^(?:~|\$HOME)(?=\/|$)/, () => home ?? "~");
  const spelt = rule.permission === "network" ? asHost : atHome;
  const pattern = spelt(rule.pattern);
  const covers = compileWildcard(rule.permission);
  const fits = compileWildcard(pattern);
  const couldFit = compilePossible(pattern);
  // A rule may spell a command as it is typed, variables and all. That can restrict, but proves nothing safe.
  const fitsAsTyped = ({ subject, template, described }: Need): boolean =>
    template !== undefined && !described && rule.action !== "allow" && fits(subject);
  // The gate sees nothing outside the workspace.
  const leftToGate = gated && !/^[/~]/.test(pattern);
  return {
    rule,
    covers,
    matches: (need) => covers(need.permission) && (fits(spelt(need.template ?? need.subject)) || fitsAsTyped(need)),
    couldMatch: ({ permission, template, unknown, readings = [] }) =>
      covers(permission) &&
      !(leftToGate && permission === "edit" && unknown) &&
      [template, ...readings].some((form) => form !== undefined && couldFit(atHome(form))),
  };
}

/** Hosts are judged in lower case and Punycode, without a closing dot. No other spelling would ever match. */
function asHost(pattern: string): string {
  const labels = pattern
    .toLowerCase()
    .replace(/(?<=[^*])\.$/, "")
    .split(".");
  return labels.map((label) => (/^[ -~]*$|[*?]/.test(label) ? label : domainToASCII(label) || label)).join(".");
}

function lastMatch(rules: readonly CompiledRule[], need: Need): Rule | undefined {
  return rules.findLast(({ matches }) => matches(need))?.rule;
}

/** Whether a rule names the permission and, for files, has more in its pattern than wildcards and separators. */
function isDeliberate(rule: Rule, { permission, guarded }: Need): boolean {
  if (rule.switched) return false;
  // A server's tools are named together, as in `tracker_*`.
  if (guarded) return /[^*?_]/.test(rule.permission);
  return rule.permission === permission && (!FILE_PERMISSIONS.includes(permission) || /[^*?./\\ ]/.test(rule.pattern));
}
