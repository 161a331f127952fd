import { policyOf } from "../../agent/natures.ts";
import { isStricter, strictest } from "../../permission/policy.ts";
import type { Action, Need, Policy } from "../../permission/rule.ts";
import { guardCheckout } from "../../run/checkout/guard.ts";
import { selectEngine } from "../../sandbox/engines.ts";
import { stateFolder } from "../../session/state-folder.ts";
import { bashNeeds } from "../../tools/bash-needs.ts";
import { fileNeeds } from "../../tools/host.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { openCheckout, requireAgent } from "../checkout.ts";
import { asUsageError, UsageError } from "../exit.ts";

const LIFETIME_MS = 60_000;

interface Finding {
  readonly action: Action;
  readonly permission: string;
  readonly subject: string;
  readonly rule: { readonly permission: string; readonly pattern: string; readonly action: Action } | null;
  readonly source: string | null;
  readonly because?: string;
  readonly unknown?: string;
}

/** What the rules of a checkout say about one call: the strictest finding, and then all of them. It runs nothing. */
export async function explainPermission(
  name: string,
  subject: string,
  options: { readonly dir: string; readonly agent?: string },
  env: NodeJS.ProcessEnv,
): Promise<Finding & { readonly checked: readonly Finding[] }> {
  if (subject.trim() === "") throw new UsageError("The subject is empty. Give a command line, a path or a host.");
  const { folder: workspace, config } = await openCheckout(options, env);
  requireAgent(config, options.agent, "any");
  const agent = options.agent ?? config.defaultAgent;
  const rules = policyOf(config, agent, { sandboxed: true });
  const guard = await guardCheckout({ root: workspace, data: stateFolder(env), sandboxed: true, policy: rules });
  const policy = strictest(rules, guard.policy);

  // The tool host follows the paths, so that they lead where they would in a run.
  const image = config.fallbackImage;
  const engine = await selectEngine("none", { image, env });
  const sandbox = engine.start({
    workspace,
    inPlace: true,
    borrowed: [],
    image,
    label: "explain",
    lifetimeMs: LIFETIME_MS,
  });
  try {
    const context = {
      sandbox,
      seen: new Map(),
      signal: AbortSignal.timeout(LIFETIME_MS),
      allows: () => true,
      progress() {},
    };
    const needs = await needsOf(name.trim(), subject, context).catch(asUsageError);
    // Of equally strict findings the first is shown, so those about the call itself go before its wrappers.
    const rank = (need: Need): number => Number(need.incidental === true || need.permission === "external_directory");
    const checked = needs.toSorted((a, b) => rank(a) - rank(b)).map((need) => examine(policy, need));
    return {
      ...checked.reduce((worst, next) => (isStricter(next.action, worst.action) ? next : worst)),
      checked,
    };
  } finally {
    await sandbox.close();
  }
}

async function needsOf(name: string, subject: string, context: ToolContext): Promise<Need[]> {
  switch (name.toLowerCase()) {
    case "bash":
      return bashNeeds(subject, undefined, context);
    case "read":
      return fileNeeds("read", { filePath: subject }, context);
    case "edit":
    case "write":
    case "apply_patch":
      return fileNeeds("edit", { filePath: subject }, context);
    default:
      return [{ permission: name, subject }];
  }
}

function examine(policy: Policy, need: Need): Finding {
  const { action, rule } = policy.judge(need);
  return {
    action,
    permission: need.permission,
    subject: need.subject,
    rule: rule ? { permission: rule.permission, pattern: rule.pattern, action: rule.action } : null,
    source: rule?.source ?? null,
    because: rule?.because,
    unknown: need.unknown,
  };
}
