import type { AgentConfig } from "../config/definitions.ts";
import type { Tuning } from "../model/model.ts";
import type { Agent, Crew } from "./agent.ts";
import { isConfined, isReadOnly, policyOf } from "./natures.ts";
import { systemPrompt } from "./system-prompt.ts";
import { toolbox } from "./toolbox.ts";

export interface Post {
  readonly name: string;
  /** A command's model, which wins over the agent's own. */
  readonly model?: string;
  /** For a subagent: who gave it its task, and its session. */
  readonly parent?: Agent;
  readonly child?: string;
}

/** Builds an agent from its configuration. */
export async function hire(crew: Crew, { name, model: wanted, parent, child }: Post): Promise<Agent> {
  const { config } = crew;
  const profile = config.agents.get(name);
  if (!profile) throw new Error(`There is no agent "${name}". The configuration may disable it.`);
  const opened = await crew.openModel(wanted ?? profile.model ?? parent?.model.id);

  const sandboxed = crew.sandbox.engine !== "none";
  const policy = policyOf(config, name, { sandboxed, parent: parent?.policy ?? crew.guards, gated: crew.gated });
  const sandbox = sandboxed && isReadOnly(policy) ? crew.readOnlySandbox() : crew.sandbox;
  const hooks = await crew.extensions
    .find((extension) => extension.hooks)
    ?.hooks?.({
      session: crew.session,
      run: crew.run.id,
      profile,
      sandbox,
      primary: !child,
      readOnly: isReadOnly(policy),
      confined: isConfined(name),
    });
  const model = (await hooks?.stepping(opened)) ?? opened;
  const basics = { ...crew, name, profile: hooks?.profile ?? profile, parent, model, policy, sandbox, hooks };
  const equipped = { ...basics, ...(await toolbox(basics)) };
  return {
    ...equipped,
    conversation: crew.session.conversation(child),
    system: systemPrompt(equipped, new Date()),
    async specialist(role) {
      const specialist = config.agents.get(role);
      const small = specialist?.model ?? (role === "compaction" ? undefined : await smallModel(equipped));
      const chosen = small ? await crew.openModel(small) : opened;
      const tuning = specialist && tuningOf(specialist);
      return { model: (await hooks?.aside(chosen)) ?? chosen, prompt: specialist?.prompt, tuning };
    },
  };
}

export async function smallModel({
  hooks,
  model,
  config,
}: Pick<Agent, "hooks" | "model" | "config">): Promise<string | undefined> {
  return (await hooks?.smallModel(model)) ?? config.smallModel;
}

export function tuningOf({ temperature, topP, variant, options }: AgentConfig): Tuning {
  return { temperature, topP, variant, options };
}
