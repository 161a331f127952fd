import type { Crew } from "../agent/agent.ts";
import { Checkpoints } from "../agent/checkpoints.ts";
import { policyOf } from "../agent/natures.ts";
import { openExtensions } from "../extensions/open.ts";
import type { Policy } from "../permission/rule.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import { searchTools } from "../tools/search.ts";
import type { Tool } from "../tools/tool.ts";
import { webfetchTool } from "../tools/webfetch.ts";
import type { Workshop } from "./job.ts";
import type { Lease } from "./ports.ts";
import { restrict } from "./restrict.ts";
import type { Workspace } from "./sandbox.ts";
import { dailyStop } from "./settings/limits.ts";

const MAX_WARNINGS = 50;
const MAX_WARNING_CHARS = 1_000;

export interface Parts
  extends Pick<Crew, "session" | "run" | "config" | "openModel" | "asker" | "signal">,
    Partial<Pick<Workshop, "operator" | "spentToday">> {
  readonly engine: Engine;
  readonly lease?: Pick<Lease, "leaving">;
}

interface AssembleOptions {
  /** What the workspace was checked out at. Absent where nothing of it will be published. */
  readonly commit?: string;
  /** Set for a person's own checkout. */
  readonly inPlace?: boolean;
  /** The tools that run in the worker. */
  readonly tools?: readonly Tool[];
}

/** The rules of the run's primary agent, which are also those that its changes are published under. */
export function primaryPolicy({ config, run, engine }: Pick<Parts, "config" | "run" | "engine">): Policy {
  return policyOf(config, run.chosen?.agent ?? config.defaultAgent, { sandboxed: engine.name !== "none" });
}

/** Gathers around a workspace what a run's agents share. Closing the result closes the workspace. */
export function assemble(
  parts: Parts,
  workspace: Workspace,
  { commit, inPlace, tools = [] }: AssembleOptions = {},
): Crew & { close(): Promise<void> } {
  const { session, run, config, openModel, asker, signal, engine } = parts;
  const { sandbox, doorman } = workspace;
  // On a server the checkpoints are the work itself, so `snapshot: false` cannot switch them off there.
  const checkpoints =
    commit || (config.snapshot && inPlace)
      ? new Checkpoints({ session, run, sandbox, commit, limits: config.publish, signal })
      : undefined;
  const web = engine.web(config.egress.private);
  const extensions = openExtensions({
    config,
    web,
    signal,
    warn: warner(parts),
    async callingServer(name) {
      if (parts.operator?.settings.mcp?.[name]) await restrict(parts, "mcp");
    },
  });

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
    readOnlySandbox: workspace.readOnlySandbox,
    async close() {
      await Promise.allSettled([checkpoints?.saved(), ...extensions.map((extension) => extension.close())]);
      await workspace.close();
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
    await session.record({ type: "notice", text, quotes: true }).catch(() => {});
  };
}
