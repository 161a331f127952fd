import type { Agent } from "../agent/agent.ts";
import { judge } from "../agent/ask.ts";
import { Doorman } from "../agent/network.ts";
import { systemPrompt } from "../agent/system-prompt.ts";
import type { Config } from "../config/config.ts";
import { compilePolicy } from "../permission/policy.ts";
import type { Policy } from "../permission/rule.ts";
import type { Engine, SandboxSpec } from "../sandbox/sandbox.ts";
import { builtinTools } from "../tools/registry.ts";

export interface Parts extends Pick<Agent, "session" | "run" | "config" | "model" | "asker" | "signal"> {
  readonly engine: Engine;
}

export function policyFor(config: Config, engine: Engine): Policy {
  return compilePolicy({
    rules: config.permission,
    ceiling: config.limits.permission,
    sandboxed: engine.name !== "none",
  });
}

/** Starts a sandbox and builds the agent around it. The caller closes the sandbox. */
export function assemble(
  { session, run, config, model, asker, signal, engine }: Parts,
  place: Pick<SandboxSpec, "workspace" | "inPlace" | "borrowed" | "lifetimeMs">,
): Agent {
  const policy = policyFor(config, engine);
  const doorman = new Doorman((need) => judge({ policy, session, run }, need));
  const egress = { admits: (host: string) => doorman.admits(host), private: config.egress.private };
  const sandbox = engine.start({ ...place, image: config.image, label: run.id, egress });
  const system = systemPrompt(config, sandbox, new Date());
  return {
    name: "build",
    conversation: session.conversation(),
    session,
    run,
    config,
    model,
    asker,
    signal,
    policy,
    doorman,
    sandbox,
    system,
    tools: builtinTools,
  };
}
