import type { Rule } from "../permission/rule.ts";
import type { AgentConfig } from "./definitions.ts";
import { ConfigError, quote } from "./problems.ts";
import { settleSwitches } from "./rules/tool-switches.ts";
import { DEFAULTS } from "./schema/settings.ts";

/** What one file says of one agent. */
export interface AgentChange extends Partial<AgentConfig> {
  readonly name: string;
  readonly permission: readonly Rule[];
  readonly disable?: boolean;
}

/** Descriptions are read by the model that delegates. */
const BUILT_IN: readonly Omit<AgentChange, "permission">[] = [
  { name: "build", mode: "primary", description: "Carries out a task: reads, edits and runs what it takes." },
  { name: "plan", mode: "primary", description: "Studies a task and proposes a plan, without changing anything." },
  { name: "review", mode: "primary", description: "Reviews a pull request, without changing anything." },
  { name: "triage", mode: "primary", description: "Sums up and labels a pull request or an issue." },
  { name: "duplicate-pr", mode: "primary", description: "Judges whether other pull requests do the same as one." },
  {
    name: "general",
    mode: "subagent",
    description: "Does a self-contained piece of work of several steps, edits included. Several can work side by side.",
  },
  {
    name: "explore",
    mode: "subagent",
    description: "Finds files and code and explains how they work, without changing anything. Say how thorough to be.",
  },
  {
    name: "translator",
    mode: "subagent",
    description: "Translates text, keeping code, names and formatting intact. Name the language to translate into.",
  },
  { name: "compaction", mode: "primary", hidden: true, description: "Summarises history to free the context window." },
  { name: "title", mode: "primary", hidden: true, temperature: 0.5, description: "Gives a piece of work a title." },
  { name: "summary", mode: "primary", hidden: true, description: "Sums up what a session did." },
];

/** These cannot carry out a task, so none becomes the default for want of a better one. */
const ONLOOKERS = ["plan", "review", "triage", "duplicate-pr"];

/** Applies the changes in order, field by field. Rules are joined, and will follow the layers' `rules`. */
export function resolveAgents(changes: readonly AgentChange[], rules: readonly Rule[]): Map<string, AgentConfig> {
  const agents = new Map<string, AgentConfig>();
  const disabled = new Map<string, boolean>();
  const builtIn = BUILT_IN.map((agent): AgentChange => ({ ...agent, permission: [] }));
  for (const { disable, ...change } of [...builtIn, ...changes]) {
    const before = agents.get(change.name);
    agents.set(change.name, {
      description: "",
      mode: "all",
      hidden: false,
      ...before,
      ...change,
      ...(change.options && { options: { ...before?.options, ...change.options } }),
      permission: [...(before?.permission ?? []), ...change.permission],
    });
    if (disable !== undefined) disabled.set(change.name, disable);
  }
  const enabled = [...agents.values()].filter(({ name }) => !disabled.get(name));
  return new Map(
    enabled.map((agent) => [agent.name, { ...agent, permission: settleSwitches(agent.permission, rules) }]),
  );
}

/** The agents that can take a request. */
export function primaryAgents(agents: ReadonlyMap<string, AgentConfig>): AgentConfig[] {
  return [...agents.values()].filter(({ hidden, mode }) => !hidden && mode !== "subagent");
}

/** Without a choice: `build`, else a custom agent, else `plan`. Throws a `ConfigError` if none can take a request. */
export function chooseDefaultAgent(agents: ReadonlyMap<string, AgentConfig>, chosen: string | undefined): string {
  const able = primaryAgents(agents).map(({ name }) => name);
  const workers = able.filter((name) => !ONLOOKERS.includes(name));
  const wanted = chosen ? [chosen] : [DEFAULTS.default_agent, ...workers, "plan"];
  const found = wanted.find((name) => able.includes(name));
  if (found) return found;
  const offered = able.filter((name) => name === "plan" || workers.includes(name));
  const message =
    chosen && offered.length > 0
      ? `${quote(chosen)} is not a visible primary agent. Write one of: ${offered.join(", ")}.`
      : "Every primary agent is disabled or hidden. Enable one, or add one with mode: primary.";
  throw new ConfigError([{ file: "default_agent", message }]);
}
