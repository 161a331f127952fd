import { Checkpoints } from "../agent/checkpoints.ts";
import { work } from "../agent/loop.ts";
import { recover } from "../agent/recover.ts";
import { systemPrompt } from "../agent/system-prompt.ts";
import { operatorDefaults } from "../config/load.ts";
import type { Model } from "../model/model.ts";
import { ModelSetupError } from "../model/providers.ts";
import { compilePolicy } from "../permission/policy.ts";
import type { Outcome } from "../session/events.ts";
import { builtinTools } from "../tools/registry.ts";
import { brief } from "./briefing.ts";
import type { InboxWatch } from "./inbox.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { openWorkspace, runSetup } from "./workspace.ts";

/** Gives the agent a sandbox and its request, and lets it work. The sandbox is gone afterwards, however it ends. */
export async function conduct(job: Job, inbox: InboxWatch): Promise<Outcome> {
  const { session, run, config, start, engine } = job;
  const model = await chooseModel(job);
  await session.record({ type: "run.prepared", model: model.id, engine: engine.name, start });

  const sandbox = await openWorkspace(job);
  const checkpoints = new Checkpoints({ session, run, sandbox, commit: start.commit });
  try {
    await runSetup(job, sandbox, inbox.signal);
    await checkpoints.restore();
    await recover(session, run);
    // The first checkpoint is the baseline, so that what `setup` left behind is not published.
    checkpoints.take();
    if (!run.briefed) await brief(job, job.request);

    const outcome = await work({
      name: "build",
      session,
      run,
      model,
      system: systemPrompt(config, sandbox, new Date()),
      tools: builtinTools,
      policy: compilePolicy({ rules: config.permission, sandboxed: engine.name !== "none" }),
      budget: config.budget,
      sandbox,
      checkpoints,
      signal: inbox.signal,
      async listen() {
        for (const request of await inbox.joining()) await brief(job, request);
      },
    });
    await checkpoints.saved();
    return outcome;
  } finally {
    await Promise.allSettled([checkpoints.saved()]);
    await sandbox.close();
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
