import { compilePolicy } from "../../permission/policy.ts";
import type { Need, Rule } from "../../permission/rule.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import type { HeldRules } from "../config.ts";
import type { Layer } from "../layer.ts";
import { LIMITS } from "../limits.ts";
import { quote } from "../problems.ts";
import { settleSwitches } from "./tool-switches.ts";

/** The search for attempts only explains, so it may give up on a configuration of thousands of rules. */
const MAX_COMPARISONS = 20_000;

/** The lists of rules whose denies nothing else can lift: those of each of our own files, and of each agent in it. */
export function heldRules({ files }: Pick<Layer, "files">): HeldRules[] {
  return files
    .flatMap(({ rules, agents }) => [
      { rules },
      ...agents.map(({ name, permission }) => ({ agent: name, rules: permission })),
    ])
    .filter(({ rules }) => rules.some(({ action }) => action === "deny"));
}

/** A warning for each rule that would have had the last word over a held deny. */
export function liftedDenies(layer: Layer): string[] {
  const held = heldRules(layer);
  const shared = settleSwitches(layer.rules);
  const warnings = new Set<string>();
  let comparisons = 0;
  const ownRules = (name: string | undefined): Rule[] =>
    layer.agents.flatMap((agent) => (agent.name === name ? agent.permission : []));

  for (const agent of held.length > 0 ? new Set([undefined, ...layer.agents.map(({ name }) => name)]) : []) {
    const own = ownRules(agent);
    if (agent !== undefined && own.length === 0) continue;
    const joined = [...shared, ...settleSwitches(own, layer.rules)];
    for (const { rules } of held.filter((list) => list.agent === undefined || list.agent === agent)) {
      const after = joined.slice(joined.indexOf(rules.at(-1) as Rule) + 1);
      const loosening = after.filter((rule) => rule.action !== "deny" && !rules.includes(rule));
      if (loosening.length === 0) continue;
      const [alone, overridden] = [rules, after].map((list) => compilePolicy({ rules: list, sandboxed: true }));
      comparisons += joined.length;
      for (const deny of rules.filter(({ action }) => action === "deny")) {
        for (const rule of loosening) {
          const needs = sharedNeeds(deny, rule);
          comparisons += 1 + needs.length * (rules.length + after.length);
          if (comparisons > MAX_COMPARISONS || warnings.size > LIMITS.warnings) return [...warnings];
          const lifts = (need: Need): boolean => {
            const verdict = overridden?.judge(need);
            const wins = verdict?.rule === rule || (verdict?.action === "ask" && verdict.rule?.source === "defaults");
            return wins && alone?.judge(need).rule === deny;
          };
          if (!needs.some(lifts)) continue;
          const denied = `${deny.permission} ${quote(deny.pattern)}`;
          warnings.add(`${rule.source}: This rule does not lift the deny of ${denied} at ${deny.source}.`);
        }
      }
    }
  }
  return [...warnings];
}

/** Examples of what both rules match. */
function sharedNeeds(one: Rule, other: Rule): Need[] {
  return sharedTexts(one.permission, other.permission).flatMap((permission) =>
    sharedTexts(one.pattern, other.pattern).map((subject) => ({ permission, subject })),
  );
}

/** A pattern matches its own text, and two that overlap often match one put in place of the other's `*`. */
function sharedTexts(a: string, b: string): string[] {
  const [fitsA, fitsB] = [compileWildcard(a), compileWildcard(b)];
  const filled = (outer: string, inner: string): string => outer.replace(/\*+(?=[^*]*$)/, () => inner);
  return [...new Set([a, b, filled(a, b), filled(b, a)])].filter((text) => fitsA(text) && fitsB(text));
}
