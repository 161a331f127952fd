import { closeCalls, RUN_OVER } from "../agent/calls.ts";
import { work } from "../agent/loop.ts";
import { systemPrompt } from "../agent/system-prompt.ts";
import type { Config } from "../config/config.ts";
import type { Model } from "../model/model.ts";
import { compilePolicy } from "../permission/policy.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import type { Outcome } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { builtinTools } from "../tools/registry.ts";
import { sandboxLifetimeMs } from "./workspace.ts";

export interface LocalTask {
  readonly session: Session;
  /** The checkout, which the agent changes in place. */
  readonly folder: string;
  readonly prompt: string;
  readonly config: Config;
  readonly model: Model;
  readonly engine: Engine;
  readonly signal: AbortSignal;
}

/** One run on a person's own checkout. Nothing is committed, and `setup` is theirs to run. */
export async function runLocally({
  session,
  folder,
  prompt,
  config,
  model,
  engine,
  signal,
}: LocalTask): Promise<Outcome> {
  await closeCalls(session, RUN_OVER);
  const run = await session.startRun({});
  const sandbox = engine.start({
    workspace: folder,
    inPlace: true,
    borrowed: [],
    image: config.image,
    label: run.id,
    lifetimeMs: sandboxLifetimeMs(config),
  });

  let outcome: Outcome;
  try {
    await session.record(
      { type: "run.prepared", model: model.id, engine: engine.name },
      { type: "message", text: prompt },
    );
    outcome = await work({
      name: "build",
      session,
      run,
      model,
      system: systemPrompt(config, sandbox, new Date()),
      tools: builtinTools,
      policy: compilePolicy({ rules: config.permission, sandboxed: engine.name !== "none" }),
      budget: config.budget,
      sandbox,
      signal,
    });
  } catch (error) {
    outcome = signal.aborted
      ? { kind: "cancelled", by: "a signal" }
      : { kind: "failed", reason: (error as Error).message };
  } finally {
    await sandbox.close();
  }
  await closeCalls(session, RUN_OVER);
  await session.record({ type: "run.ended", outcome }, { type: "run.closed" });
  return outcome;
}
