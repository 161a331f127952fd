import { setMaxListeners } from "node:events";
import type { Config } from "../config/config.ts";
import type { EventOf, Outcome } from "../session/events.ts";
import type { Agent, Crew } from "./agent.ts";
import { Parked } from "./ask.ts";
import { findCommand, isSubtask } from "./compose.ts";
import { hire } from "./hire.ts";
import { work } from "./loop.ts";
import { offerPlan } from "./plan.ts";

/** The agent and model that a request starts with: its command's, else the one asked for, else the default. */
export function chooseAgent(config: Config, text: string, asked: string | undefined): EventOf<"agent.chosen"> {
  const command = findCommand(config, text)?.command;
  const own = command && !isSubtask(config, command) ? command : undefined;
  // A plan was asked for, so no command may start with an agent that writes.
  const agent = asked === "plan" ? asked : (own?.agent ?? asked ?? config.defaultAgent);
  return { type: "agent.chosen", agent, model: own?.model };
}

/** Has the run's primary agent work to an outcome, between a first and a last checkpoint. */
export async function lead(crew: Crew, brief: (agent: Agent) => Promise<void>): Promise<Outcome> {
  const { checkpoints } = crew;
  // Every call under way listens to it, and Node warns of a leak at the eleventh.
  setMaxListeners(0, crew.signal);
  // The first is the baseline, so that what `setup` left behind is not published.
  checkpoints?.take({ full: true });
  const [result] = await Promise.allSettled([relay(crew, brief)]);
  checkpoints?.take({ full: true });
  if (result.status === "rejected" && !(result.reason instanceof Parked)) throw result.reason;

  // Neither publishing nor parking may go ahead with changes that no checkpoint has.
  await checkpoints?.saved();
  if (result.status === "rejected") throw result.reason;
  return result.value;
}

/** An approved plan hands the work on to another agent. */
async function relay(crew: Crew, brief: (agent: Agent) => Promise<void>): Promise<Outcome> {
  const { run, config } = crew;
  for (let first = true; ; first = false) {
    const { chosen } = run;
    const agent = await hire(crew, { name: chosen?.agent ?? config.defaultAgent, model: chosen?.model });
    if (first) await brief(agent);
    const outcome = await work(agent, () => run.chosen !== chosen);
    const mayBePlan = outcome?.kind === "finished" && outcome.status !== "blocked";
    if (outcome && !(mayBePlan && (await offerPlan(agent, outcome.summary)))) return outcome;
  }
}
