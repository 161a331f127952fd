import type { AgentChange } from "../agents.ts";
import type { CommandConfig } from "../definitions.ts";
import type { Located } from "../formats/located.ts";
import { present } from "../layer.ts";
import { quote } from "../problems.ts";
import { agentSchema, commandSchema } from "../schema/settings.ts";
import type { Findings } from "./findings.ts";
import { RULE_KEYS, readLaptopRules } from "./rules.ts";

const agentFields = agentSchema.omit({ permission: true }).extend({ maxSteps: agentSchema.shape.steps });
const NOT_OPTIONS = [...Object.keys(agentFields.shape), ...RULE_KEYS, "name", "color"];

/** An agent from front matter or `opencode.json`. Unknown keys are options for the provider. */
export function readAgent(name: string, node: Located, found: Findings): AgentChange {
  const { top_p: topP, maxSteps, steps = maxSteps, options, ...fields } = found.salvage(agentFields, node);
  const unknown = [...node.children].filter(([key]) => !NOT_OPTIONS.includes(key));
  const all = { ...Object.fromEntries(unknown.map(([key, { value }]) => [key, value])), ...options };
  return {
    ...present({ ...fields, topP, steps, options: Object.keys(all).length > 0 ? all : undefined }),
    name,
    permission: readLaptopRules(node, found),
  };
}

/** Gives no command if there is no template. */
export function readCommand(name: string, node: Located, found: Findings, body?: string): CommandConfig[] {
  const { template = "", ...fields } = present({
    ...found.salvage(commandSchema, node),
    ...(body && { template: body }),
  });
  if (template) return [{ ...fields, template, name: name.toLowerCase() }];
  found.warn(node.line, `The command ${quote(name)} is ignored. Give it a template: the text of the request.`);
  return [];
}
