import type { Config } from "../config/config.ts";
import { compilePolicy, strictest } from "../permission/policy.ts";
import type { Action, Need, Policy, Rule, Verdict } from "../permission/rule.ts";

const READ_ONLY_AGENTS = ["plan", "explore", "review", "triage", "duplicate-pr"];

/** Strangers can set these to work, so they only look, and never put a question to anyone. */
const CONFINED_AGENTS = ["triage", "duplicate-pr"];
const LOOKING = ["read", "glob", "grep", "github"];
/** What a review would wait on, or spend its budget with, out of sight. */
const NOT_FOR_REVIEW = ["task", "question", "todowrite"];

/** With no sandbox to hold the workspace read-only, these are all that a read-only agent's shell may run. */
const READERS = ["cat", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc"];
const GIT_READERS = ["blame", "diff", "log", "ls-files", "show", "status"];
const WRITING_OPTIONS = ["git *--ou*", "git *--ext*"];

interface Place {
  readonly sandboxed: boolean;
  readonly parent?: Policy;
  /** Whether changes leave the sandbox only through the publish gate, which goes by the primary agent's rules. */
  readonly gated?: boolean;
}

/** An agent's rules, under the operator's ceiling, its own nature and its parent's verdicts. */
export function policyOf(config: Config, name: string, place: Place): Policy {
  const { sandboxed, parent } = place;
  const rules = [...config.permission, ...(config.agents.get(name)?.permission ?? [])];
  const { limits, ownersHome } = config;
  const held = config.held?.filter(({ agent = name }) => agent === name).map((list) => list.rules);
  const gated = place.gated && sandboxed && !parent;
  const own = strictest(
    compilePolicy({ rules, held, ceiling: limits.permission, futile: config.futile, sandboxed, ownersHome, gated }),
    parent,
  );
  if (!READ_ONLY_AGENTS.includes(name) && !own.deniesOutright("edit")) return own;
  const readOnly = strictest(own, compilePolicy({ rules, ceiling: readOnlyRules(name, sandboxed), sandboxed }));
  return isConfined(name) ? confined(name, readOnly) : readOnly;
}

export function isConfined(name: string): boolean {
  return CONFINED_AGENTS.includes(name);
}

/** Whether an agent of this name can have the tools of a permission at all, whatever the rules say. */
export function suits(name: string, permission: string): boolean {
  if (isConfined(name)) return LOOKING.includes(permission);
  return name !== "review" || !NOT_FOR_REVIEW.includes(permission);
}

/** An agent that may edit nothing gets no other way to change the workspace either. */
export function isReadOnly(policy: Policy): boolean {
  return policy.deniesOutright("edit");
}

/** It never says `ask`, so nothing that people have granted in the session applies either. */
function confined(name: string, policy: Policy): Policy {
  return {
    judge(need: Need): Verdict {
      const { permission } = need;
      const verdict = policy.judge(need);
      if (verdict.action === "deny" || (verdict.action === "allow" && suits(name, permission))) return verdict;
      const source = `the agent ${name}, which only looks and never asks`;
      const pattern = (verdict.action === "ask" && verdict.rule?.pattern) || "*";
      return { action: "deny", rule: { permission, pattern, action: "deny", source } };
    },
    deniesOutright: (permission) => !suits(name, permission) || policy.deniesOutright(permission),
  };
}

function readOnlyRules(name: string, sandboxed: boolean): Rule[] {
  const rules = (permission: string, action: Action, patterns: readonly string[]): Rule[] =>
    patterns.map((pattern) => ({ permission, pattern, action, source: `the read-only agent ${name}` }));
  const noEdits = [...rules("edit", "deny", ["*"]), ...rules("merge_base", "deny", ["*"])];
  if (sandboxed) return noEdits;
  const readers = [...READERS, ...GIT_READERS.map((command) => `git ${command}`)].map((command) => `${command} *`);
  return [
    ...noEdits,
    ...rules("bash", "deny", ["*"]),
    ...rules("bash", "allow", readers),
    ...rules("bash", "deny", WRITING_OPTIONS),
  ];
}
