import { join } from "node:path";
import { type Asker, Parked } from "../agent/ask.ts";
import { remainingMs } from "../agent/budget.ts";
import { Checkpoints } from "../agent/checkpoints.ts";
import { work } from "../agent/loop.ts";
import { recover } from "../agent/recover.ts";
import { operatorDefaults } from "../config/load.ts";
import type { Model } from "../model/model.ts";
import { ModelSetupError } from "../model/providers.ts";
import type { Outcome } from "../session/events.ts";
import { assemble } from "./assemble.ts";
import { brief } from "./briefing.ts";
import type { InboxWatch } from "./inbox.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { runSetup } from "./setup.ts";

/** How much longer than the run's time budget a sandbox may live. Half of it is for warm waits between steps. */
const GRACE_MS = 2 * 3_600_000;
/** A run that kills its worker must not go on to kill them all. */
const MAX_STARTS = 5;

/** Gives the agent a sandbox and its request, and lets it work. The sandbox is gone afterwards, however it ends. */
export async function conduct(job: Job, inbox: InboxWatch, asker: Asker): Promise<Outcome> {
  const { session, run, config, start, engine, mirror } = job;
  if (run.stalls.starts >= MAX_STARTS)
    throw new Error(`${MAX_STARTS} workers in a row stopped before the run got anywhere.`);
  const model = await chooseModel(job);
  await session.record({ type: "run.prepared", model: model.id, engine: engine.name, start });
  const { answer } = session.history;
  if (answer && run.briefed && run.unsaved.length === 0) return { kind: "finished", summary: answer };

  // Once the sandbox has this folder, the worker does not touch it.
  const workspace = join(job.folder, "workspace");
  await mirror.checkout(start.fork ? start.policy : start.commit, workspace);
  const lifetimeMs = config.budget.minutes * 60_000 + GRACE_MS;
  const renewAt = Date.now() + lifetimeMs - GRACE_MS / 2;
  const agent = assemble(
    { ...job, model, asker, signal: inbox.signal },
    { workspace, borrowed: [mirror.objects], lifetimeMs },
  );
  const checkpoints = new Checkpoints({ ...agent, commit: start.commit });
  try {
    await runSetup(agent, start);
    await checkpoints.restore();
    await recover(session, run);
    // The first checkpoint is the baseline, so that what `setup` left behind is not published.
    checkpoints.take();
    if (!run.briefed) await brief(job, job.request);

    const listen = async (): Promise<void> => {
      for (const request of await inbox.joining()) await brief(job, request);
      // Waits and extensions can outlast a sandbox. With no ask pending, a parked run goes on at once in a new one.
      if (Date.now() + remainingMs(agent) > renewAt) throw new Parked();
    };
    const outcome = await work({ ...agent, checkpoints, listen });
    await checkpoints.saved();
    return outcome;
  } catch (error) {
    // Parking with changes that no checkpoint has would lose them.
    if (error instanceof Parked) await checkpoints.saved();
    throw error;
  } finally {
    await Promise.allSettled([checkpoints.saved()]);
    await agent.sandbox.close();
  }
}

/** The repository's choice, or the operator's where the operator has not set that provider up. */
async function chooseModel(job: Job): Promise<Model> {
  const fallback = operatorDefaults(job.operator).model;
  const wanted = job.config.model ?? fallback;
  if (!wanted) throw new Error("No model is configured. Set `model` in .github/agent.yml.");
  try {
    return await job.openModel(wanted);
  } catch (error) {
    if (!(error instanceof ModelSetupError) || !fallback || fallback === wanted) throw error;
    await notice(job, `The model ${wanted} is not set up here, so ${fallback} was used. ${error.message}`);
    return job.openModel(fallback);
  }
}
