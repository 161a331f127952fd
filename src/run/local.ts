import type { Agent } from "../agent/agent.ts";
import { Parked } from "../agent/ask.ts";
import { compose, findCommand } from "../agent/compose.ts";
import { chooseAgent, lead } from "../agent/lead.ts";
import type { Environment } from "../environment/environment.ts";
import { configuredEnvironment } from "../environment/resolve.ts";
import type { Outcome } from "../session/events.ts";
import type { Attachment } from "../session/messages.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { assemble, type Parts, primaryPolicy } from "./assemble.ts";
import { type InPlace, openInPlace } from "./checkout/in-place.ts";
import { endRun } from "./ending.ts";
import { openSandbox } from "./sandbox.ts";
import { agentSetup, tellOfFailedSetup } from "./setup/agent.ts";

/** A person may take days over an ask on their terminal. The sandbox still ends when this process does. */
const LIFETIME_MS = 14 * 24 * 3_600_000;

export interface LocalTask extends Omit<Parts, "run"> {
  /** The checkout, which the agent changes in place. */
  readonly folder: string;
  /** Where the copies for `countersign undo` are kept, and the session's id among them. */
  readonly data: string;
  readonly sessionId: string;
  /** Absent when a parked run only has to go on. */
  readonly prompt?: string;
  /** Without it, `setup` and `start` are the person's own to run, and nothing is inferred. */
  readonly environment?: Environment;
  readonly enclosures?: Enclosures;
  readonly agent?: string;
  /** Who is said to have stopped the run when the signal aborts. The terminal, if absent. */
  readonly by?: string;
}

/** What comes with a prompt. It is searched for neither commands nor `@` references. */
export interface Enclosures {
  readonly text: string;
  /** Paths in the checkout, which are read under the rules. */
  readonly files: readonly string[];
  readonly attachments: readonly Attachment[];
}

/** The checkout that the session's unfinished run is in. What was approved there holds nowhere else. */
export function unfinishedIn({ run }: Session): string | undefined {
  return run?.ended ? undefined : run?.prepared?.folder;
}

/** One run on a person's own checkout: nothing is committed. No outcome means parked. */
export async function runLocally(task: LocalTask): Promise<Outcome | undefined> {
  const { session, folder, prompt, enclosures, config, engine, signal } = task;
  const resumed = await resumable(session);
  const chosen = resumed?.chosen ?? chooseAgent(config, prompt ?? "", task.agent);
  const model = await task.openModel(chosen.model ?? config.agents.get(chosen.agent)?.model);
  const run = resumed ?? (await session.startRun({}));
  await session.record(...(resumed ? [] : [chosen]), {
    type: "run.prepared",
    model: model.id,
    engine: engine.name,
    folder,
  });

  let crew: ReturnType<typeof assemble> | undefined;
  let checkout: InPlace | undefined;
  let outcome: Outcome;
  try {
    checkout = await openInPlace({ ...task, run, policy: primaryPolicy({ ...task, run }) });
    const { files, guards, briefing } = checkout;
    const environment = task.environment ?? configuredEnvironment(config);
    const parts = { ...task, run, environment, engine: checkout.engine };
    const workspace = await openSandbox(
      parts,
      { workspace: folder, inPlace: true, borrowed: [], files },
      { lifetimeMs: LIFETIME_MS, signal, ...agentSetup(parts) },
    );
    crew = assemble(parts, workspace, { inPlace: true });
    const listen = (agent: Agent): Promise<void> => tellOfFailedSetup(agent, workspace, parts);
    outcome = await lead({ ...crew, listen, guards }, async (agent) => {
      if (!prompt) return;
      const request = resumed ? prompt : (findCommand(config, prompt) ?? prompt);
      const after = (enclosures?.text ?? "") + briefing;
      const message = await compose(agent, request, { before: "", after }, enclosures?.files);
      await session.record({ ...message, attachments: enclosures?.attachments });
    });
  } catch (error) {
    if (error instanceof Parked) return void (await session.record({ type: "run.parked" }));
    outcome = signal.aborted
      ? { kind: "cancelled", by: task.by ?? "terminal" }
      : { kind: "failed", reason: (error as Error).message };
  } finally {
    await Promise.resolve(crew?.close()).finally(() => checkout?.close());
  }
  await endRun({ session, run }, [{ type: "run.ended", outcome }, { type: "run.closed" }]);
  return outcome;
}

/** The session's run, if it parked. One that was cut off in its work is closed instead. */
async function resumable(session: Session): Promise<Run | undefined> {
  const { run } = session;
  if (!run || run.ended) return undefined;
  if (run.entries.findLast(({ type }) => type === "run.parked" || type === "run.prepared")?.type === "run.parked")
    return run;
  await endRun({ session, run }, [{ type: "run.ended", outcome: { kind: "failed", reason: "It was cut off." } }]);
  return undefined;
}
