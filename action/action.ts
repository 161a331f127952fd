import { modelSecrets } from "../src/model/settings.ts";
import { readEvent, readTrigger } from "./event.ts";
import { readInputs, stateSecret } from "./inputs.ts";
import { JobLog } from "./log.ts";
import type { Visit } from "./ports.ts";
import { failure, publish, type Result, skipped } from "./result.ts";

export interface ActionOptions {
  /** Aborts when the runner cancels the job. */
  readonly signal: AbortSignal;
  /** The step's standard output, which the runner reads for commands. */
  write(text: string): void;
  readonly pace?: Visit["pace"];
}

/** Events that ask for nothing themselves. */
const UNPROMPTED = ["schedule", "workflow_dispatch"];

/** One step of a workflow, from the runner's environment to its exit code. */
export async function runAction(env: NodeJS.ProcessEnv, options: ActionOptions): Promise<number> {
  const log = new JobLog(options.write);
  const result = await step(env, log, options).catch((error) =>
    failure(log.redactor.text(error.message), options.signal),
  );
  if (result.problem) log.annotate("error", result.problem);
  else log.print(result.outputs.outcome === "skipped" ? `Skipped. ${result.outputs.summary}` : describe(result));
  await publish(result, env);
  return result.problem ? 1 : 0;
}

async function step(env: NodeJS.ProcessEnv, log: JobLog, { signal, pace }: ActionOptions): Promise<Result> {
  const inputs = readInputs(env);
  log.mask([inputs.token, inputs.stateKey, ...modelSecrets(env)]);
  const event = await readEvent(env);
  if (inputs.warmCache) return (await import("./warm.ts")).warmCache({ env, inputs, event, log, signal });
  if (!inputs.prompt && UNPROMPTED.includes(event.name)) {
    const { catchUp } = await import("./catch-up.ts");
    return together(await catchUp({ env, inputs, event, log, signal, pace }, { arrivals: true }));
  }
  const trigger = await readTrigger(event, inputs, env);
  if (trigger.kind === "ignore") return skipped(trigger.reason);

  if (!stateSecret(inputs, env)) {
    if (event.unprivileged) return skipped(event.unprivileged);
    if (trigger.request.closure) return skipped("There is no key for stored state, so the thread has none to remove.");
  }
  log.print(trigger.reason);
  // Most events ask nothing, and never load the agent.
  const { work } = await import("./work.ts");
  const result = await work({ ...trigger, env, inputs, event, log, signal, pace });
  if (trigger.request.closure && !event.unprivileged) {
    const { catchUp } = await import("./catch-up.ts");
    const others = await catchUp({ env, inputs, event, log, signal, pace }, { arrivals: false });
    for (const { problem } of others) if (problem) log.annotate("warning", problem);
  }
  return result;
}

/** The outputs are those of the first that failed, or else of the last. */
function together(results: readonly Result[]): Result {
  const main = results.find(({ problem }) => problem) ?? results.at(-1);
  if (!main) return skipped("There is no `prompt`, and no pull request waits for a job.");
  return { ...main, receipts: results.flatMap(({ receipts }) => receipts) };
}

function describe({ outputs }: Result): string {
  const set = (["outcome", "commit", "pull-request", "transcript", "cost"] as const).filter((name) => outputs[name]);
  return set.map((name) => `${name}: ${outputs[name]}`).join("\n");
}
