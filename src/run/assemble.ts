import type { Crew } from "../agent/agent.ts";
import { judge } from "../agent/ask.ts";
import { Checkpoints } from "../agent/checkpoints.ts";
import { Doorman } from "../agent/doorman.ts";
import { policyOf } from "../agent/natures.ts";
import { openExtensions } from "../extensions/open.ts";
import type { Policy } from "../permission/rule.ts";
import type { Engine, Sandbox, SandboxSpec } from "../sandbox/sandbox.ts";
import { searchTools } from "../tools/search.ts";
import type { Tool } from "../tools/tool.ts";
import { webfetchTool } from "../tools/webfetch.ts";
import type { Workshop } from "./job.ts";
import type { Lease } from "./ports.ts";
import { dailyStop } from "./settings/limits.ts";

const MAX_WARNINGS = 50;
const MAX_WARNING_CHARS = 1_000;

export interface Parts
  extends Pick<Crew, "session" | "run" | "config" | "openModel" | "asker" | "signal">,
    Partial<Pick<Workshop, "operator" | "spentToday">> {
  readonly engine: Engine;
  readonly lease?: Pick<Lease, "leaving">;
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
  const extensions = openExtensions({ config, web, signal, warn: warner(parts) });

  return {
    session,
    run,
    config,
    openModel,
    asker,
    signal,
    cutOff: () => dailyStop(parts),
    leaving: parts.lease?.leaving,
    doorman,
    sandbox,
    checkpoints,
    gated: commit !== undefined,
    outsideTools: [...tools, webfetchTool(web), ...searchTools(config.search, web)],
    extensions,
    shared: { parking: false, stepping: 0, busy: new Set() },
    readOnlySandbox() {
      readOnly ??= spec.readOnly ? sandbox : engine.start({ ...spec, readOnly: true });
      return readOnly;
    },
    async close() {
      await Promise.allSettled([checkpoints?.saved(), ...extensions.map((extension) => extension.close())]);
      await readOnly?.close();
      await sandbox.close();
    },
  };
}

/** Says each thing once in a run, and only so many things, since a faulty extension can supply the words. */
function warner({ session, run }: Parts): (text: string) => Promise<void> {
  const said = new Set(run.all("notice").map(({ text }) => text));
  return async (words) => {
    const text = words.slice(0, MAX_WARNING_CHARS);
    if (said.has(text) || said.size >= MAX_WARNINGS) return;
    said.add(text);
    // A journal that fails here fails the run's next step too.
    await session.record({ type: "notice", text }).catch(() => {});
  };
}
