import type { Outcome } from "../session/events.ts";
import { reportTask } from "../tools/report-task.ts";
import type { Agent } from "./agent.ts";
import { Parked } from "./ask.ts";
import { withinBudget } from "./budget.ts";
import { runCalls } from "./calls.ts";
import { compact, isCrowded } from "./compaction.ts";
import { conclusion, stoppedByFilter } from "./conclusion.ts";
import { askForHosts } from "./network.ts";
import { nextPrompt } from "./prompt.ts";
import { type StepResult, step } from "./step.ts";
import { toolbox } from "./toolbox.ts";

const LAST_STEP = "This is your last step. Call no tool: report what you have done and what remains.";
const LAST_CALL = "This is your last step. Call no tool but report_task: report what you have done and what remains.";

/**
 * Works until the model has answered, or until `isRelieved` says that another agent takes over.
 * It keeps no state of its own, so it can begin wherever a journal ends.
 */
export async function work(agent: Agent, isRelieved = (): boolean => false): Promise<Outcome | undefined> {
  const { history } = agent.conversation;

  for (;;) {
    const failure = stoppedByFilter(agent);
    if (failure) return failure;
    await runCalls(agent);
    if (isRelieved()) return undefined;
    await askForHosts(agent);
    if (!agent.parent) await agent.listen?.(agent);
    if (history.calls.length > 0) continue;
    const outcome = await conclusion(agent);
    if (outcome) return outcome;
    if (agent.shared.parking || agent.leaving?.aborted) throw new Parked();

    if (agent.extensions.length > 0) Object.assign(agent, await toolbox(agent));
    const { prompt } = await nextPrompt(agent);
    const crowded = isCrowded(agent, prompt);
    const result = await withinBudget(agent, async () => (crowded ? { kind: "compact" } : limitedStep(agent)));
    switch (result.kind) {
      case "continue":
        break;
      case "compact": {
        const reason = await compact(agent, prompt, crowded ? "estimate" : "overflow");
        if (reason) return { kind: "failed", reason };
        break;
      }
      case "stop":
        return result.outcome;
    }
  }
}

/** A step within the agent's own limit. The last one keeps its tools, since providers refuse tool history without. */
async function limitedStep(agent: Agent): Promise<StepResult> {
  const { conversation, profile } = agent;
  const { history } = conversation;
  const left = (profile.steps ?? Number.POSITIVE_INFINITY) - history.steps;
  if (left <= 0) return { kind: "stop", outcome: { kind: "out-of-budget", limit: `${profile.steps} steps` } };
  if (left === 1) await conversation.remark(agent.offered.includes(reportTask) ? LAST_CALL : LAST_STEP);
  return step(agent);
}
