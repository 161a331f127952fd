import { distance } from "fastest-levenshtein";
import { FILE_PERMISSIONS } from "../../permission/defaults.ts";
import type { Rule } from "../../permission/rule.ts";
import { isMapping, type Located } from "../formats/located.ts";
import { LIMITS } from "../limits.ts";
import { quote } from "../problems.ts";
import { misspelt, rootedLikeGit } from "../rules/habits.ts";
import { cleanPath, entries, misnamed, overriddenDeny, PERMISSIONS, unexpanded } from "../rules/read.ts";
import { flag } from "../schema/fields.ts";
import { actionSchema } from "../schema/settings.ts";
import type { Findings } from "./findings.ts";

export const RULE_KEYS = ["tools", "permissions", "permission"];

const ALIASES: ReadonlyMap<string, string> = new Map([
  ...["write", "patch", "apply_patch", "multiedit"].map((name) => [name, "edit"] as const),
  ["shell", "bash"],
  ["subagent", "task"],
]);

/** Every way in which a file written for a laptop states rules. One that cannot be read is a problem. */
export function readLaptopRules(owner: Located, found: Findings): Rule[] {
  for (const [key, { line }] of owner.children) {
    const meant =
      key.toLowerCase() === "tools" ? "tools" : distance(key.toLowerCase(), "permission") <= 2 && "permission";
    if (meant && !RULE_KEYS.includes(key)) found.refuse(line, `Unknown key ${quote(key)}. Did you mean "${meant}"?`);
  }
  return RULE_KEYS.flatMap((key) => {
    const node = owner.children.get(key);
    if (!node || node.value === null) return [];
    if (key === "tools") return fromTools(node, found);
    if (Array.isArray(node.value)) return fromList(node, found);
    if (key === "permissions") found.warn(node.line, '"permissions" is read as "permission". Rename it.');
    return fromMap(node, found);
  });
}

function fromMap(node: Located, found: Findings): Rule[] {
  return patternsOf(node, found).flatMap(([name, patterns]) => {
    const rules = patternsOf(patterns, found)
      .flatMap(([pattern, action]) => toRule(name, pattern, action, found))
      // `write: allow` does nothing on a laptop, and must not undo an `edit: deny` here.
      .filter(({ action }) => action !== "allow" || ALIASES.get(name.toLowerCase()) !== "edit");
    const warning = overriddenDeny(rules);
    if (warning) found.warn(patterns.line, warning);
    return rules;
  });
}

function patternsOf(node: Located, found: Findings): (readonly [string, Located])[] {
  if (typeof node.value === "string" || node.value === null || isMapping(node)) return [...entries(node)];
  found.refuse(node.line, "This permission cannot be read. Write allow, ask or deny, or a map from patterns to those.");
  return [];
}

function fromList(list: Located, found: Findings): Rule[] {
  return [...list.children.values()].flatMap(({ children, line }) => {
    const [name, pattern = "*"] = [children.get("action")?.value, children.get("resource")?.value];
    const effect = children.get("effect");
    const known = [...children.keys()].every((key) => ["action", "resource", "effect"].includes(key));
    if (known && effect && typeof name === "string" && typeof pattern === "string")
      return toRule(name, pattern, effect, found);
    found.refuse(line, 'This rule cannot be read. Write { "action": "shell", "resource": "rm *", "effect": "deny" }.');
    return [];
  });
}

function toRule(name: string, written: string, { value, line }: Located, found: Findings): Rule[] {
  const permission = permissionOf(name);
  const action = actionSchema.safeParse(value).data;
  if (!action) {
    found.refuse(line, `The rule for ${quote(name)} cannot be read. Write one of: allow, ask, deny.`);
    return [];
  }
  const objection = action !== "allow" && (misnamed(permission) ?? unexpanded(written));
  if (objection) found.refuse(line, objection);
  const pattern = FILE_PERMISSIONS.includes(permission) ? cleanPath(written) : written;
  const rule = { permission, pattern, action, source: `${found.file}:${line}` };
  const doubt = misspelt(rule) ?? rootedLikeGit(rule);
  if (doubt && !objection) found.warn(line, doubt);
  return [rule];
}

function fromTools(node: Located, found: Findings): Rule[] {
  const switches = switchesOf(node);
  if (switches.length > LIMITS.tools)
    found.refuse(node.line, `More than ${LIMITS.tools} tools are named. Use wildcards.`);
  return switches.slice(0, LIMITS.tools).flatMap(({ name, on, line }): Rule[] => {
    const enabled = flag.safeParse(on).data;
    if (typeof name !== "string" || enabled === undefined || !/^[^()]+$/.test(name)) {
      found.refuse(
        line,
        "These tools cannot be read. List their names, or give each true or false. Patterns go under permission.",
      );
      return [];
    }
    const action = enabled ? "allow" : "deny";
    return [{ permission: permissionOf(name), pattern: "*", action, source: `${found.file}:${line}`, switched: true }];
  });
}

/** A list means these tools and no others. */
function switchesOf(node: Located): { name: unknown; on: unknown; line: number }[] {
  const { value, line, children } = node;
  if (isMapping(node)) return [...children].map(([name, child]) => ({ name, on: child.value, line: child.line }));
  const names = typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : [value].flat();
  return [{ name: "*", on: false, line }, ...names.map((name) => ({ name, on: true, line }))];
}

function permissionOf(name: string): string {
  const lower = name.trim().toLowerCase();
  return ALIASES.get(lower) ?? (PERMISSIONS.includes(lower) ? lower : name);
}
