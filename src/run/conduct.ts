import { join } from "node:path";
import type { Agent } from "../agent/agent.ts";
import { type Asker, Parked } from "../agent/ask.ts";
import { remainingMs } from "../agent/budget.ts";
import { describeRun } from "../agent/describe.ts";
import { hire } from "../agent/hire.ts";
import { chooseAgent, lead } from "../agent/lead.ts";
import { recover } from "../agent/recover.ts";
import type { Outcome } from "../session/events.ts";
import { structuredOutput } from "../tools/structured-output.ts";
import type { Tool } from "../tools/tool.ts";
import { assemble } from "./assemble.ts";
import { brief } from "./briefing/brief.ts";
import { engage } from "./engage.ts";
import type { InboxWatch } from "./inbox.ts";
import type { Job } from "./job.ts";
import { leaveCheckLog } from "./proof/repair.ts";
import { agentSetup, tellOfFailedSetup } from "./setup/agent.ts";
import { githubTools } from "./tools/github.ts";
import { mergeTools } from "./tools/merge-base.ts";
import { openWorkspace } from "./workspace.ts";

/** How much longer than the run's time budget a sandbox may live. Half of it is for warm waits between steps. */
const GRACE_MS = 2 * 3_600_000;

/** What the agent gets beside its request and the usual tools. */
export interface Briefing {
  readonly instructions?: string;
  readonly tools?: readonly Tool[];
}

/** Gives the agent a sandbox and its request, and lets it work. The sandbox is gone afterwards, however it ends. */
export async function conduct(job: Job, inbox: InboxWatch, asker: Asker, briefing: Briefing): Promise<Outcome> {
  const { session, run, config, start } = job;
  const task = run.task ?? job.request;
  const chosen = run.chosen ?? chooseAgent(config, task.text, task.intent === "plan" ? "plan" : task.step?.agent);
  const openModel = await engage(job, chosen);
  if (run.worked) return run.worked;

  const lifetimeMs = config.budget.minutes * 60_000 + GRACE_MS;
  const renewAt = Date.now() + lifetimeMs - GRACE_MS / 2;
  const tools = [
    ...githubTools(job.github),
    ...mergeTools(job),
    ...(briefing.tools ?? []),
    ...(task.step?.schema ? [structuredOutput(task.step.schema)] : []),
  ];
  const { signal } = inbox;
  const workspace = await openWorkspace(job, {
    folder: join(job.folder, "workspace"),
    lifetimeMs,
    signal,
    ...agentSetup(job),
  });
  const crew = assemble({ ...job, openModel, asker, signal }, workspace, { commit: start.commit, tools });

  async function listen(agent: Agent): Promise<void> {
    await tellOfFailedSetup(agent, workspace, job);
    for (const request of await inbox.joining()) {
      // A request's own calls must finish before the next message.
      if (agent.conversation.history.calls.length === 0) await brief(job, agent, request);
    }
    // Waits and extensions can outlast a sandbox. With no ask pending, a parked run goes on at once in a new one.
    if (Date.now() + remainingMs(agent) > renewAt) throw new Parked();
  }

  try {
    await crew.checkpoints?.restore();
    await leaveCheckLog(job, workspace.sandbox, signal);
    await recover(session, run);
    const outcome = await lead({ ...crew, listen }, async (agent) => {
      await tellOfFailedSetup(agent, workspace, job);
      if (!run.briefed) await brief(job, agent, job.request, briefing.instructions);
    });
    await describeRun(await hire(crew, { name: chosen.agent, model: chosen.model }), outcome);
    if (outcome.kind === "finished") await session.record({ type: "work.finished", outcome });
    return outcome;
  } finally {
    await crew.close();
  }
}
