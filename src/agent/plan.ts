import { type Answer, isApproval } from "../session/ask.ts";
import type { CallPart } from "../session/messages.ts";
import { planExit } from "../tools/plan-exit.ts";
import { ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal } from "./ask.ts";
import { occasionOf } from "./permit.ts";

const GO_AHEAD = "The plan is approved, and the workspace is no longer read-only. Carry it out.";

/** For `plan_exit`. Resolves to what the model is told of an approval. */
export async function proposePlan(agent: Agent, call: CallPart, plan: string | undefined): Promise<string> {
  const text = plan?.trim() || agent.conversation.history.said;
  if (!text) throw new ToolError("There is no plan to show. Pass it as `plan`.");
  const answer = await askAbout(agent, occasionOf(agent, call), text);
  if (!isApproval(answer)) throw new ToolError(`The plan was not approved. ${describeRefusal(answer)}`);
  await agent.session.record({ type: "agent.chosen", agent: "build" });
  return GO_AHEAD;
}

/** A planner that ends with its plan, and not with `plan_exit`, has it put to the maintainers all the same. */
export async function offerPlan(agent: Agent, plan: string): Promise<boolean> {
  const { run, session, conversation } = agent;
  if (!agent.offered.includes(planExit)) return false;
  const occasion = occasionOf(agent);
  const earlier = [...run.asks.values()].findLast(({ ask }) => ask.kind === "plan" && ask.occasion !== occasion);
  if (earlier && !steers(earlier.answer)) return false;

  const answer = await askAbout(agent, occasion, plan);
  if (isApproval(answer)) {
    await session.record(
      { type: "agent.chosen", agent: "build" },
      { type: "message", text: GO_AHEAD, synthetic: true },
    );
  } else if (steers(answer)) {
    await conversation.remark(`The plan was not approved. ${describeRefusal(answer)}`);
  }
  return isApproval(answer) || steers(answer);
}

function askAbout(agent: Agent, occasion: string, text: string): Promise<Answer> {
  return ask(agent, { occasion, kind: "plan", needs: [], shown: { form: "prose", text } });
}

/** Whether a person said what to change. A bare "no" ends the planning. */
function steers(answer: Answer | undefined): boolean {
  return Boolean(answer?.by && answer.text);
}
