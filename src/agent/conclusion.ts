import type { Outcome } from "../session/events.ts";
import { textOf } from "../session/history.ts";
import type { Agent } from "./agent.ts";

const REMINDERS = 2;

/** The outcome, if the agent is done: it has answered or, where it has a concluding tool, called that. */
export async function conclusion(agent: Agent): Promise<Outcome | undefined> {
  const { conversation, run } = agent;
  const { answer, messages } = conversation.history;
  const tool = agent.offered.find(({ concludes }) => concludes);
  if (!tool) return answer ? { kind: "finished", summary: answer } : undefined;

  const since = messages.findLastIndex(({ role }) => role !== "tool");
  const [step, ...results] = messages.slice(since);
  const report = results.find((message) => message.role === "tool" && message.result.metadata?.result !== undefined);
  if (step?.role === "assistant" && report?.role === "tool") {
    return { kind: "finished", summary: textOf(step.parts), result: report.result.metadata?.result };
  }
  if (!answer) return undefined;

  const reminder = `End by calling ${tool.name}. A reply in plain text cannot be used.`;
  if (run.all("message").filter(({ text }) => text === reminder).length >= REMINDERS) {
    return { kind: "failed", reason: `The model answered without calling ${tool.name}.` };
  }
  await conversation.remark(reminder);
  return undefined;
}

/** The failure, if a content filter stopped the agent's last reply. Read from the journal, it outlasts a crash. */
export function stoppedByFilter({ conversation, run }: Agent): Outcome | undefined {
  const stopped = conversation.history.steps > 0 && run.lastStep(conversation.child)?.finish === "content-filter";
  return stopped ? { kind: "failed", reason: "The provider's content filter stopped the model." } : undefined;
}
