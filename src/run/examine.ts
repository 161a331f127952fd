import { join } from "node:path";
import type { Agent, Crew } from "../agent/agent.ts";
import type { Asker } from "../agent/ask.ts";
import { lead } from "../agent/lead.ts";
import { recover } from "../agent/recover.ts";
import { bareEnvironment } from "../environment/resolve.ts";
import type { EventOf, Outcome } from "../session/events.ts";
import type { Tool } from "../tools/tool.ts";
import { assemble } from "./assemble.ts";
import { engage } from "./engage.ts";
import type { Job } from "./job.ts";
import { agentSetup, tellOfFailedSetup } from "./setup/agent.ts";
import { openWorkspace } from "./workspace.ts";

/** Covers the warm waits for answers. */
const GRACE_MS = 2 * 3_600_000;

export interface Examination {
  /** A read-only agent. */
  readonly agent: string;
  readonly model?: string;
  /** The tools that run in the worker, among them the one that it concludes with. */
  readonly tools: readonly Tool[];
  readonly asker: Asker;
  readonly signal: AbortSignal;
  /** The first message. It is asked for once in a run. */
  brief(agent: Agent): Promise<EventOf<"message">>;
  /** Turns the agent's report into the run's outcome, while its sandbox is still there. A crash can repeat it. */
  complete?(crew: Crew, report: Extract<Outcome, { kind: "finished" }>): Promise<Outcome>;
}

/** Has an agent look at the run's commit and report. Nothing of the workspace is kept. */
export async function examine(job: Job, examination: Examination): Promise<Outcome> {
  const { agent, model, tools, asker, signal, brief, complete } = examination;
  const { session, run, config, engine } = job;
  const openModel = await engage(job, { type: "agent.chosen", agent, model });
  if (run.worked) return run.worked;

  // With no sandbox, a read-only agent's shell runs nothing of the project's.
  const environment = engine.name === "none" ? bareEnvironment(config) : job.environment;
  // Tests write as they run. The folder is thrown away, and the agent has no tool that edits.
  const readOnly = [environment.setup, environment.start, environment.verify].flat().length === 0;
  const lifetimeMs = config.budget.minutes * 60_000 + GRACE_MS;
  const folder = join(job.folder, "workspace");
  const workspace = await openWorkspace(
    { ...job, environment },
    { folder, lifetimeMs, readOnly, signal, ...agentSetup(job) },
  );
  const shared = { ...workspace, readOnlySandbox: () => workspace.sandbox };
  const crew = assemble({ ...job, openModel, asker, signal }, shared, { tools });
  try {
    await recover(session, run);
    const report = await lead(crew, async (hired) => {
      await tellOfFailedSetup(hired, workspace, job);
      if (!run.briefed) await session.record(await brief(hired));
    });
    const outcome = complete && report.kind === "finished" ? await complete(crew, report) : report;
    if (outcome.kind === "finished") await session.record({ type: "work.finished", outcome });
    return outcome;
  } finally {
    await crew.close();
  }
}
