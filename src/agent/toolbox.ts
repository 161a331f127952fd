import type { AgentConfig } from "../config/definitions.ts";
import { batch } from "../tools/batch.ts";
import { planExit } from "../tools/plan-exit.ts";
import { question } from "../tools/question.ts";
import { builtinTools, workspaceTools } from "../tools/registry.ts";
import { reportTask } from "../tools/report-task.ts";
import { skillTool } from "../tools/skill.ts";
import { taskTool } from "../tools/task.ts";
import { todowrite } from "../tools/todowrite.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { isConfined, isReadOnly, policyOf, suits } from "./natures.ts";

type Holder = Pick<
  Agent,
  "name" | "profile" | "parent" | "config" | "model" | "policy" | "outsideTools" | "extensions" | "sandbox" | "gated"
>;

/** An agent's tools, sorted by name so that every request offers them alike. */
export async function toolbox(agent: Holder): Promise<Pick<Agent, "offered" | "tools">> {
  const { name, profile, parent, config, model, policy } = agent;
  // A subagent gets these only where its own rules name them.
  const has = ({ permission }: Tool): boolean =>
    !parent || profile.permission.some((rule) => rule.permission === permission);
  const task = taskTool(subagentsOf(agent));
  const skills = [...config.skills.values()];

  const isSuited = (tool: Tool): boolean => tool.concludes || suits(name, tool.permission);

  const own = [
    ...workspaceTools(model.id),
    ...agent.outsideTools.filter(({ concludes }) => !(concludes && parent)),
    ...(agent.gated && !parent ? [reportTask] : []),
    batch,
    ...[question, todowrite, ...(depthOf(agent) < config.subagentDepth ? [task] : [])].filter(has),
    ...(skills.length > 0 ? [skillTool(skills)] : []),
    ...(name === "plan" && !parent && config.agents.has("build") ? [planExit] : []),
  ].filter(isSuited);
  // An extension cannot take the name of a tool that comes before it.
  const names = new Set([...own, ...builtinTools].map((tool) => tool.name.toLowerCase()));
  for (const tool of await extensionTools(agent)) {
    if (!names.has(tool.name.toLowerCase())) own.push(tool);
    names.add(tool.name.toLowerCase());
  }
  const otherEditors = builtinTools.filter((tool) => tool.permission === "edit" && !own.includes(tool));
  const usable = own.filter((tool) => tool.concludes || !(tool.unlisted || policy.deniesOutright(tool.permission)));
  // A planner ends with its plan, and an agent with no other tool may run on a model that takes none.
  const endsInText = own.includes(planExit) || usable.length === 1;
  const offered = usable.filter((tool) => tool !== reportTask || !endsInText);
  return {
    offered: offered.sort(byName),
    tools: [...own, ...otherEditors.filter(isSuited)],
  };
}

/** The list that a conversation begins with. It cannot change, so a planner's has the tools that carry the plan out. */
export async function toolsToList(agent: Agent): Promise<readonly Tool[]> {
  const { config, offered, sandbox, gated } = agent;
  const profile = config.agents.get("build");
  if (!profile || !offered.includes(planExit)) return offered;
  const policy = policyOf(config, "build", { sandboxed: sandbox.engine !== "none", gated });
  // Extensions would start their programs for an agent that may never work.
  const builder = await toolbox({ ...agent, name: "build", profile, policy, extensions: [] });
  return [...offered, ...builder.offered.filter(({ name }) => !offered.some((own) => own.name === name))].sort(byName);
}

function byName(a: Tool, b: Tool): number {
  return a.name < b.name ? -1 : 1;
}

async function extensionTools({ name, extensions, sandbox, policy }: Holder): Promise<Tool[]> {
  if (isConfined(name)) return [];
  const user = { name, sandbox, policy, readOnly: isReadOnly(policy) };
  return (await Promise.all(extensions.map((extension) => extension.tools(user)))).flat();
}

/** The agents that this one may be told of, and give tasks to. */
export function subagentsOf({ config, policy }: Pick<Agent, "config" | "policy">): AgentConfig[] {
  return [...config.agents.values()].filter(
    ({ name, mode, hidden }) =>
      mode !== "primary" && !hidden && policy.judge({ permission: "task", subject: name }).action !== "deny",
  );
}

function depthOf({ parent }: Pick<Agent, "parent">): number {
  return parent ? depthOf(parent) + 1 : 0;
}
