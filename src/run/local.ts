import { Parked } from "../agent/ask.ts";
import { work } from "../agent/loop.ts";
import type { Outcome } from "../session/events.ts";
import { assemble, type Parts } from "./assemble.ts";
import { endRun } from "./ending.ts";

/** A person may take days over an ask on their terminal. The sandbox still ends when this process does. */
const LIFETIME_MS = 14 * 24 * 3_600_000;

export interface LocalTask extends Omit<Parts, "run"> {
  /** The checkout, which the agent changes in place. */
  readonly folder: string;
  /** Absent when a parked run only has to go on. */
  readonly prompt?: string;
}

/** One run on a person's own checkout: nothing is committed, and `setup` is theirs to run. No outcome means parked. */
export async function runLocally(task: LocalTask): Promise<Outcome | undefined> {
  const { session, folder, prompt, model, engine, signal } = task;
  const open = session.run?.ended ? undefined : session.run;
  const resumed =
    open?.entries.some(({ type }) => type === "run.parked") &&
    !session.history.calls.some(({ state }) => state === "running");
  if (open && !resumed) {
    await endRun({ session, run: open }, [
      { type: "run.ended", outcome: { kind: "failed", reason: "It was cut off." } },
    ]);
  }
  const run = open && resumed ? open : await session.startRun({});
  await session.record({ type: "run.prepared", model: model.id, engine: engine.name });
  if (prompt) await session.record({ type: "message", text: prompt });

  const agent = assemble({ ...task, run }, { workspace: folder, inPlace: true, borrowed: [], lifetimeMs: LIFETIME_MS });
  let outcome: Outcome;
  try {
    outcome = await work(agent);
  } catch (error) {
    if (error instanceof Parked) return void (await session.record({ type: "run.parked" }));
    outcome = signal.aborted
      ? { kind: "cancelled", by: "terminal" }
      : { kind: "failed", reason: (error as Error).message };
  } finally {
    await agent.sandbox.close();
  }
  await endRun({ session, run }, [{ type: "run.ended", outcome }, { type: "run.closed" }]);
  return outcome;
}
