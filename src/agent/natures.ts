import type { Config } from "../config/config.ts";
import { compilePolicy, strictest } from "../permission/policy.ts";
import type { Action, Policy, Rule } from "../permission/rule.ts";

const READ_ONLY_AGENTS = ["plan", "explore"];

/** With no sandbox to hold the workspace read-only, these are all that a read-only agent's shell may run. */
const READERS = ["cat", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc"];
const GIT_READERS = ["blame", "diff", "log", "ls-files", "show", "status"];
const WRITING_OPTIONS = ["git *--ou*", "git *--ext*"];

/** An agent's rules, under the operator's ceiling, its own nature and its parent's verdicts. */
export function policyOf(config: Config, name: string, place: { sandboxed: boolean; parent?: Policy }): Policy {
  const { sandboxed, parent } = place;
  const rules = [...config.permission, ...(config.agents.get(name)?.permission ?? [])];
  const own = strictest(compilePolicy({ rules, ceiling: config.limits.permission, sandboxed }), parent);
  if (!READ_ONLY_AGENTS.includes(name) && !own.deniesOutright("edit")) return own;
  return strictest(own, compilePolicy({ rules, ceiling: readOnlyRules(name, sandboxed), sandboxed }));
}

/** An agent that may edit nothing gets no other way to change the workspace either. */
export function isReadOnly(policy: Policy): boolean {
  return policy.deniesOutright("edit");
}

function readOnlyRules(name: string, sandboxed: boolean): Rule[] {
  const rules = (permission: string, action: Action, patterns: readonly string[]): Rule[] =>
    patterns.map((pattern) => ({ permission, pattern, action, source: `the read-only agent ${name}` }));
  const noEdits = rules("edit", "deny", ["*"]);
  if (sandboxed) return noEdits;
  const readers = [...READERS, ...GIT_READERS.map((command) => `git ${command}`)].map((command) => `${command} *`);
  return [
    ...noEdits,
    ...rules("bash", "deny", ["*"]),
    ...rules("bash", "allow", readers),
    ...rules("bash", "deny", WRITING_OPTIONS),
  ];
}
