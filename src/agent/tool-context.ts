import { isApproval } from "../session/ask.ts";
import type { CallPart } from "../session/messages.ts";
import { type Tool, type ToolContext, ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal, judge } from "./ask.ts";
import { runBatch } from "./calls.ts";
import { delegate } from "./delegate.ts";
import { occasionOf } from "./permit.ts";
import { proposePlan } from "./plan.ts";

/** What one call may use of its agent. */
export function toolContext(agent: Agent, call: CallPart, own: Pick<ToolContext, "signal" | "progress">): ToolContext {
  return {
    ...own,
    sandbox: agent.sandbox,
    seen: agent.conversation.history.seen,
    limits: outerTool(agent, call)?.innerLimits ?? agent.config.toolOutput,
    allows: (need) => judge(agent, need).action === "allow",
    watchEdit: agent.extensions.find(({ watchEdit }) => watchEdit)?.watchEdit,
    runtime: {
      askPeople: (markdown) => askPeople(agent, call, markdown),
      proposePlan: (plan) => proposePlan(agent, call, plan),
      delegate: (task) => delegate(agent, call, task),
      runBatch: (calls, made) => runBatch(agent, call, calls, made),
      calledAt: () => calledAt(agent),
    },
  };
}

function outerTool({ conversation, tools }: Agent, call: CallPart): Tool | undefined {
  const { calls } = conversation.history;
  const batch = calls.find((open) => open.call === call)?.batch;
  const outer = calls.find((open) => open.call.id === batch)?.call.tool.toLowerCase();
  return outer ? tools.find(({ name }) => name === outer) : undefined;
}

function calledAt({ run, conversation }: Agent): number {
  const step = run.lastStep(conversation.child);
  return step ? Date.parse(step.at) : 0;
}

async function askPeople(agent: Agent, call: CallPart, text: string): Promise<string> {
  const occasion = occasionOf(agent, call);
  const answer = await ask(agent, { occasion, kind: "question", needs: [], shown: { form: "prose", text } });
  if (answer.verdict === "reply") return `${answer.by} replied: ${answer.text}`;
  if (isApproval(answer)) return `${answer.by} says to go ahead as you think best.`;
  throw new ToolError(`There is no answer. ${describeRefusal(answer)}`);
}
