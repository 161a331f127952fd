import type { Crew } from "../agent/agent.ts";
import { operatorDefaults } from "../config/load.ts";
import type { EventOf } from "../session/events.ts";
import { forgetDeletedComments } from "./deleted-comments.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { restrict, usesOperatorVariables } from "./restrict.ts";
import { limitsDailySpend, modelRefusal } from "./settings/limits.ts";
import { modelOpener } from "./settings/models.ts";

/** A run that kills its worker must not go on to kill them all. */
const MAX_STARTS = 5;

/** Journals that this worker has taken the run up, with its agent and model. Resolves to the way to open models. */
export async function engage(job: Job, first: EventOf<"agent.chosen">): Promise<Crew["openModel"]> {
  const { session, run, config, start, engine } = job;
  if (run.stalls.starts >= MAX_STARTS) {
    throw new Error(`${MAX_STARTS} workers in a row stopped before the run got anywhere.`);
  }
  const fallback = operatorDefaults(job.operator).model;
  const openModel = modelOpener({
    config,
    operator: job.operator,
    fallback,
    priced: limitsDailySpend(job),
    open: job.openModel,
    notice: (text) => notice(job, text),
  });
  const chosen = run.chosen ?? first;
  const wanted = chosen.model ?? config.agents.get(chosen.agent)?.model ?? config.model;
  const refusal = wanted && modelRefusal(config.limits.models, wanted);
  if (refusal) throw new Error(refusal);
  const model = await openModel(wanted);
  await forgetDeletedComments(job);
  if (usesOperatorVariables(job)) await restrict(job, "variables");
  if (!run.chosen) await session.record(chosen);
  await session.record({
    type: "run.prepared",
    model: model.id,
    engine: engine.name,
    start,
    transcript: config.transcript,
    audience: job.repository.private ? "private" : "public",
  });
  return openModel;
}
