import { troubleWith } from "../session/call-ending.ts";
import type { Outcome } from "../session/events.ts";
import { textOf } from "../session/history.ts";
import type { Json, Message } from "../session/messages.ts";
import { reportTask, type TaskReport } from "../tools/report-task.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { reachedLimit } from "./budget.ts";
import { RESTORED } from "./recover.ts";

const REMINDERS = 2;

const ASK_FOR_REPORT =
  "You have changed files, so end by calling report_task. Without it, your changes are delivered as unfinished work.";
const REPORTED_EARLY =
  "A call beside your report failed, so the report was not used. Deal with that if it matters, then call report_task by itself.";

/** The outcome, if the agent is done: it has answered or, where it has a concluding tool, called that. */
export async function conclusion(agent: Agent): Promise<Outcome | undefined> {
  const required = agent.offered.find((tool) => tool.concludes && tool !== reportTask);
  if (required) return withResult(agent, required);
  if (agent.tools.includes(reportTask)) return withReport(agent);
  const { answer } = agent.conversation.history;
  return answer ? { kind: "finished", summary: answer } : undefined;
}

/** For a review, a triage or a workflow step with a schema, which are of no use without their tool's result. */
async function withResult({ conversation, run }: Agent, tool: Tool): Promise<Outcome | undefined> {
  const { answer, messages } = conversation.history;
  const step = lastStep(messages);
  const result = resultOf(step, tool);
  const reminder = `End by calling ${tool.name}. A reply in plain text cannot be used.`;
  if (result !== undefined) {
    const asked = messages.findLastIndex((message) => message.role === "user" && message.text !== reminder);
    const report = resultOf(messages.slice(asked + 1), reportTask);
    return report ? { ...reported(report), result } : { kind: "finished", summary: said(step[0]), result };
  }
  if (!answer) return undefined;

  if (run.all("message").filter(({ text }) => text === reminder).length >= REMINDERS) {
    return { kind: "failed", reason: `The model answered without calling ${tool.name}.` };
  }
  await conversation.remark(reminder);
  return undefined;
}

/** For a task, which needs a report only if it changed files. */
async function withReport(agent: Agent): Promise<Outcome | undefined> {
  const { conversation } = agent;
  const { answer, messages } = conversation.history;
  const step = lastStep(messages);
  const report = resultOf(step, reportTask);
  if (report) {
    if (!step.some((message) => message.role === "tool" && troubleWith(message.result))) return reported(report);
    await conversation.remark(REPORTED_EARLY);
    return undefined;
  }
  if (!answer) return undefined;

  await agent.checkpoints?.saved();
  if (!agent.run.change || !agent.offered.includes(reportTask)) {
    return { kind: "finished", summary: answer, status: "answered" };
  }
  if (await shouldAskForReport(agent)) {
    await conversation.remark(ASK_FOR_REPORT);
    return undefined;
  }
  // A model that ignores the reminder often says no more than that it has answered already.
  const [first, between] = messages.slice(-3);
  const earlier = between?.role === "user" && between.text === ASK_FOR_REPORT ? said(first) : "";
  const summary = earlier.length > answer.length ? earlier : answer;
  return { kind: "finished", summary, status: "partial", unreported: true };
}

/** Once each time that it is put to work, and never at the price of running out of budget with the work in hand. */
async function shouldAskForReport(agent: Agent): Promise<boolean> {
  const { run, profile, conversation } = agent;
  const since = run.entries.slice(run.entries.findLastIndex(({ type }) => type === "work.finished") + 1);
  if (since.some((entry) => entry.type === "message" && entry.text === ASK_FOR_REPORT)) return false;
  const hasStep = conversation.history.steps < (profile.steps ?? Number.POSITIVE_INFINITY);
  return hasStep && !reachedLimit(agent) && !(await agent.cutOff?.());
}

function reported(result: Json): Extract<Outcome, { kind: "finished" }> {
  const { report, ...rest } = result as TaskReport;
  return { kind: "finished", summary: report, ...rest };
}

/** The model's last reply and the results of its calls, unless someone has spoken since or work was lost. */
function lastStep(all: readonly Message[]): Message[] {
  const messages = all.filter((message) => message.role !== "user" || message.text !== RESTORED);
  const step = messages.slice(messages.findLastIndex(({ role }) => role !== "tool"));
  return step[0]?.role === "assistant" ? step : [];
}

/** What the last valid call of a concluding tool was given. */
function resultOf(messages: readonly Message[], { name }: Tool): Json | undefined {
  return messages
    .filter((message) => message.role === "tool")
    .findLast(({ call, result }) => call.tool.toLowerCase() === name.toLowerCase() && result.status === "completed")
    ?.result.metadata?.result;
}

function said(message: Message | undefined): string {
  return message?.role === "assistant" ? textOf(message.parts) : "";
}

/** The failure, if a content filter stopped the agent's last reply. Read from the journal, it outlasts a crash. */
export function stoppedByFilter({ conversation, run }: Agent): Outcome | undefined {
  const stopped = conversation.history.steps > 0 && run.lastStep(conversation.child)?.finish === "content-filter";
  return stopped ? { kind: "failed", reason: "The provider's content filter stopped the model." } : undefined;
}
