import { closest, distance } from "fastest-levenshtein";
import { FILE_PERMISSIONS } from "../../permission/defaults.ts";
import type { Rule } from "../../permission/rule.ts";
import { matchesEverything } from "../../permission/wildcard.ts";
import type { Located } from "../formats/located.ts";
import { type Problem, quote } from "../problems.ts";
import { actionSchema } from "../schema/settings.ts";
import { misspelt, rootedLikeGit } from "./habits.ts";

export const PERMISSIONS = [
  ...["read", "edit", "bash", "glob", "grep", "network", "external_directory", "doom_loop", "budget"],
  ...[
    "task",
    "skill",
    "question",
    "webfetch",
    "websearch",
    "merge_base",
    "codesearch",
    "github",
    "batch",
    "execute",
    "todowrite",
    "plan_exit",
    "lsp",
  ],
];

/** Names that people reach for, and the permission that covers each. */
const COVERED_BY: ReadonlyMap<string, string> = new Map([
  ["write", "edit"],
  ["apply_patch", "edit"],
  ["shell", "bash"],
]);

export interface RuleReading {
  readonly rules: Rule[];
  readonly problems: Problem[];
  readonly warnings: Problem[];
}

/** Reads a `permission` value that the schema has accepted. A rule that could never match is not passed in silence. */
export function readRules(file: string, written: Located | undefined): RuleReading {
  const reading: RuleReading = { rules: [], problems: [], warnings: [] };
  for (const [permission, patterns] of entries(written)) {
    const objection = misnamed(permission);
    if (objection) {
      reading.problems.push({ file, line: patterns.line, message: objection });
    } else if (!PERMISSIONS.includes(permission) && !/[*?]/.test(permission)) {
      const message = `${quote(permission)} is not a built-in permission, so it covers only a tool of that name.`;
      reading.warnings.push({ file, line: patterns.line, message });
    }
    const first = reading.rules.length;
    for (const [pattern, { value, line }] of entries(patterns)) {
      const rule = { permission, pattern, action: actionSchema.parse(value), source: `${file}:${line}` };
      reading.rules.push(rule);
      const path = cleanPath(pattern);
      const message = unexpanded(pattern) ?? misspelt(rule);
      if (message) reading.problems.push({ file, line, message });
      const doubt = rootedLikeGit(rule);
      if (doubt) reading.warnings.push({ file, line, message: doubt });
      if (FILE_PERMISSIONS.includes(permission) && path !== pattern) {
        reading.problems.push({ file, line, message: `${quote(pattern)} matches no file. Write ${quote(path)}.` });
      }
    }
    const message = overriddenDeny(reading.rules.slice(first));
    if (message) reading.warnings.push({ file, line: patterns.line, message });
  }
  return reading;
}

/** People who expect the narrowest pattern to win write the catch-all last. `rules` are those of one map. */
export function overriddenDeny(rules: readonly Rule[]): string | undefined {
  const last = rules.findLastIndex(({ pattern }) => matchesEverything(pattern));
  const catchAll = rules[last];
  if (!catchAll || catchAll.action === "deny") return undefined;
  const deny = rules.slice(0, last).find(({ action }) => action === "deny");
  if (!deny) return undefined;
  const all = quote(catchAll.pattern);
  return `The last rule that matches wins, so ${all} overrides the deny of ${quote(deny.pattern)}. Put ${all} first.`;
}

export function cleanPath(pattern: string): string {
  return pattern.replace(/^\.\//, "").replace(/\/$/, "/**");
}

/** Why no call could ever need a permission of this name. */
export function misnamed(permission: string): string | undefined {
  const meant = intendedPermission(permission);
  if (meant) return `${quote(permission)} is not a permission. Did you mean "${meant}"?`;
  if (!/[\s/.]/.test(permission)) return undefined;
  return `${quote(permission)} is a pattern, not a permission. Indent it under one, such as bash or edit.`;
}

export function unexpanded(pattern: string): string | undefined {
  return /\{(?:env|file):/.test(pattern) ? `${quote(pattern)} is not expanded in a pattern. Write it out.` : undefined;
}

export function entries(node: Located | undefined): Iterable<readonly [string, Located]> {
  return typeof node?.value === "string" ? [["*", node]] : (node?.children ?? []);
}

/** The permission that an unknown name is a slip for. */
function intendedPermission(name: string): string | undefined {
  if (PERMISSIONS.includes(name) || /[*?]/.test(name)) return undefined;
  const lower = name.toLowerCase();
  const nearest = closest(lower, PERMISSIONS);
  return COVERED_BY.get(lower) ?? (distance(lower, nearest) <= 1 ? nearest : undefined);
}
