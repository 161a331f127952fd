import type { Rule } from "../../permission/rule.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import { wouldLiftGuard } from "./precedence.ts";

export interface LayerRule extends Rule {
  /** It stands for an entry of `tools`. */
  readonly switched?: true;
}

/**
 * Switching a tool on offers it, and is no licence: `tools: Bash` must not undo a deny of `npm publish`. So the asks and
 * denies written before the switch are repeated after it, with their exceptions.
 */
export function settleSwitches(rules: readonly LayerRule[], inherited: readonly LayerRule[] = []): Rule[] {
  const earlier = inherited.filter((rule) => !rule.switched);
  return rules.flatMap(({ switched, ...rule }) => {
    if (!switched) earlier.push(rule);
    if (!switched || rule.action !== "allow") return [rule];
    const { permission } = rule;
    const covers = compileWildcard(permission);
    const repeated = earlier.flatMap((before) => {
      if (covers(before.permission)) return [before];
      const applies = compileWildcard(before.permission)(permission) && !wouldLiftGuard(before, permission);
      return applies ? [{ ...before, permission }] : [];
    });
    return [rule, ...repeated];
  });
}
