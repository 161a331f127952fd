import type { Crew } from "../agent/agent.ts";
import { judge } from "../agent/ask.ts";
import { Checkpoints } from "../agent/checkpoints.ts";
import { policyOf } from "../agent/natures.ts";
import { Doorman } from "../agent/network.ts";
import type { Policy } from "../permission/rule.ts";
import type { Engine, Sandbox, SandboxSpec } from "../sandbox/sandbox.ts";
import { searchTools } from "../tools/search.ts";
import type { Tool } from "../tools/tool.ts";
import { webfetchTool } from "../tools/webfetch.ts";

export interface Parts extends Pick<Crew, "session" | "run" | "config" | "openModel" | "asker" | "signal"> {
  readonly engine: Engine;
}

export interface Place extends Pick<SandboxSpec, "workspace" | "inPlace" | "readOnly" | "borrowed" | "lifetimeMs"> {
  /** What the workspace was checked out at. Absent where nothing of it will be published. */
  readonly commit?: string;
}

/** The rules of the run's primary agent, which are also those that its changes are published under. */
export function primaryPolicy({ config, run, engine }: Pick<Parts, "config" | "run" | "engine">): Policy {
  return policyOf(config, run.chosen?.agent ?? config.defaultAgent, { sandboxed: engine.name !== "none" });
}

/** Starts a sandbox, and gathers around it what a run's agents share. */
export function assemble(
  parts: Parts,
  { commit, ...place }: Place,
  tools: readonly Tool[] = [],
): Crew & { close(): Promise<void> } {
  const { session, run, config, openModel, asker, signal, engine } = parts;
  const policy = primaryPolicy(parts);
  const doorman = new Doorman((need) => judge({ policy, session, run }, need));
  const egress = { admits: (host: string) => doorman.admits(host), private: config.egress.private };
  const spec: SandboxSpec = { ...place, image: config.image, label: run.id, egress };
  const sandbox = engine.start(spec);
  let readOnly: Sandbox | undefined;
  // On a server the checkpoints are the work itself, so `snapshot: false` cannot switch them off there.
  const checkpoints =
    commit || (config.snapshot && place.inPlace) ? new Checkpoints({ session, run, sandbox, commit }) : undefined;
  const web = engine.web(config.egress.private);

  return {
    session,
    run,
    config,
    openModel,
    asker,
    signal,
    doorman,
    sandbox,
    checkpoints,
    gated: commit !== undefined,
    outsideTools: [...tools, webfetchTool(web), ...searchTools(config.search, web)],
    shared: { parking: false, stepping: 0, busy: new Set() },
    readOnlySandbox() {
      readOnly ??= spec.readOnly ? sandbox : engine.start({ ...spec, readOnly: true });
      return readOnly;
    },
    async close() {
      await Promise.allSettled([checkpoints?.saved()]);
      await readOnly?.close();
      await sandbox.close();
    },
  };
}
