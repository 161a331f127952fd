import type { Agent } from "../../agent/agent.ts";
import { remainingMs } from "../../agent/budget.ts";
import { element } from "../../session/element.ts";
import { describeEnding, hasFailed } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import type { SandboxOptions, Workspace } from "../sandbox.ts";

/** A run that parked because its time was up must still be able to come back. */
const LEAST_MS = 10 * 60_000;

const ADVICE =
  "This command failed while your workspace was being prepared, and the ones after it did not run, so parts of the project may not work yet. If your request needs them, or is about this failure, put the cause right and run the commands yourself. Otherwise carry on, and say in your report what you could not try.";

/** An agent's `setup` and `start` count against the run's time, and are journalled. */
export function agentSetup(
  job: Pick<Job, "session" | "run" | "config">,
): Pick<SandboxOptions, "timeLeftMs" | "watcher"> {
  return {
    timeLeftMs: () => Math.max(remainingMs(job), job.run.briefed ? LEAST_MS : 1),
    watcher: {
      started: ({ command }) => job.session.record({ type: "setup.started", command }),
      finished: ({ savedTo: _, fatal: __, refused: ___, ...check }) =>
        job.session.record({ type: "setup.finished", ...check }),
    },
  };
}

/** Gives the model each failure of `setup` and `start`, once in a run. */
export async function tellOfFailedSetup(
  { run, conversation }: Agent,
  { results }: Workspace,
  job: Pick<Job, "environment">,
): Promise<void> {
  for (const failure of results.filter(hasFailed)) {
    const { phase, command, output, savedTo } = failure;
    const name = `failed ${phase} ${command}`;
    if (conversation.history.calls.length > 0 || run.all("message").some(({ quotes }) => quotes?.includes(name)))
      continue;
    const commands = job.environment[phase === "start" ? "start" : "setup"];
    const skipped = commands.slice(commands.indexOf(command) + 1);
    const text = [
      ADVICE,
      element("failed-check", { command, result: describeEnding(failure), "whole-output": savedTo }, output),
      ...skipped.map((each) => element("failed-check", { command: each, result: "did not run" }, "")),
    ].join("\n\n");
    await conversation.record({ type: "message", text, synthetic: true, quotes: [name] });
  }
}
