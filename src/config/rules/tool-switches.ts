import type { Rule } from "../../permission/rule.ts";
import { compileWildcard } from "../../permission/wildcard.ts";

/**
 * Switching a tool on offers it, and is no licence: `tools: Bash` must not undo a deny of `npm publish`. So the asks and
 * denies written before the switch are repeated after it, with their exceptions.
 */
export function settleSwitches(rules: readonly Rule[], inherited: readonly Rule[] = []): Rule[] {
  const earlier = inherited.filter((rule) => !rule.switched);
  return rules.flatMap((rule) => {
    const { switched } = rule;
    if (!switched) earlier.push(rule);
    if (!switched || rule.action !== "allow") return [rule];
    const { permission } = rule;
    const covers = compileWildcard(permission);
    const repeated = earlier.flatMap((before): Rule[] => {
      if (covers(before.permission)) return [before];
      const applies = compileWildcard(before.permission)(permission);
      return applies ? [{ ...before, permission, switched }] : [];
    });
    return [rule, ...repeated];
  });
}
