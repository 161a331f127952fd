import { SandboxError } from "../sandbox/sandbox.ts";
import { isApproval, type Shown } from "../session/ask.ts";
import type { CallPart, CallResult } from "../session/messages.ts";
import type { Conversation } from "../session/session.ts";
import { parseCall, runTool } from "../tools/registry.ts";
import { type Tool, type ToolContext, ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal, judge, Parked, withdrawals } from "./ask.ts";
import { withinTime } from "./budget.ts";
import { closesLoop } from "./doom-loop.ts";
import { reportRefusedHosts } from "./network.ts";
import { occasionOf, permit } from "./permit.ts";

export const INTERRUPTED = "This call was interrupted.";
const PARTIAL_OUTPUT_CHARS = 8_000;

interface Valid {
  readonly tool: Tool;
  readonly input: unknown;
}

type Parsed = Valid | { readonly problem: string };

export function parse(agent: Agent, call: CallPart): Parsed {
  try {
    return parseCall(agent.tools, call);
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

/** Takes one call through the permission check to its result. It rejects only for what ends or parks the run. */
export async function runCall(agent: Agent, call: CallPart, parsed: Parsed): Promise<void> {
  const { session, conversation, run } = agent;
  if ("problem" in parsed)
    return finish(conversation, call, { status: "error", title: call.tool, output: parsed.problem }, 0);

  const { tool, input } = parsed;
  const title = tool.title(input);
  let began = Date.now();
  let partial = "";
  const within = <T>(work: (context: ToolContext) => Promise<T>): Promise<T> =>
    withinTime(agent, (signal) =>
      work({
        sandbox: agent.sandbox,
        signal,
        seen: conversation.history.seen,
        allows: (need) => judge(agent, need).action === "allow",
        askPeople: (markdown) => askPeople(agent, call, markdown),
        progress(text) {
          partial = (partial + text).slice(-PARTIAL_OUTPUT_CHARS);
          conversation.stream({ type: "call.output", call: call.id, text });
        },
      }),
    );

  try {
    await check(agent, call, parsed, within);
    began = Date.now();
    if (!tool.repeatable) await conversation.record({ type: "call.started", call: call.id, writes: tool.writes });
    const result = await within((context) => runTool(tool, input, context));
    const output = [result.output, ...(tool.writes ? await reportRefusedHosts(agent, call, title) : [])].join("\n");
    await finish(conversation, call, { status: "completed", title, ...result, output }, Date.now() - began);
  } catch (error) {
    // A call that has not started stays open, for whoever takes the run up next.
    const started = conversation.history.calls.some((open) => open.call === call && open.state === "running");
    if (error instanceof Parked || (agent.signal.aborted && !started)) throw error;

    const problem = agent.signal.aborted ? INTERRUPTED : (error as Error).message;
    const output = partial ? `${problem}\nOutput until then:\n${partial}` : problem;
    await session.record(...withdrawals(run, "The call has failed.", occasionOf(agent, call)));
    await finish(conversation, call, { status: "error", title, output }, Date.now() - began);
    if (agent.signal.aborted || error instanceof SandboxError) throw error;
  }
}

export function finish(conversation: Conversation, call: CallPart, result: CallResult, ms: number): Promise<void> {
  return conversation.record({ type: "call.finished", call: call.id, ms, ...result });
}

async function check(
  agent: Agent,
  call: CallPart,
  { tool, input }: Valid,
  within: <T>(work: (context: ToolContext) => Promise<T>) => Promise<T>,
): Promise<void> {
  const { history } = agent.conversation;
  const looping = closesLoop(history, call);
  const needs = await within((context) => tool.needs(input, context));
  const asArguments: Shown = { form: "arguments", tool: tool.name, text: JSON.stringify(input, null, 2) };
  await permit(agent, {
    call,
    needs: looping ? [...needs, { permission: "doom_loop", subject: tool.name, always: tool.name }] : needs,
    reason: (input as { description?: string }).description ?? history.said,
    preview: () => within(async (context) => (await tool.preview?.(input, context)) ?? asArguments),
  });
  if (looping) await agent.conversation.remark("You are repeating calls, with the same results. Try something else.");
}

async function askPeople(agent: Agent, call: CallPart, text: string): Promise<string> {
  const occasion = occasionOf(agent, call);
  const answer = await ask(agent, { occasion, kind: "question", needs: [], shown: { form: "prose", text } });
  if (answer.verdict === "reply") return `${answer.by} replied: ${answer.text}`;
  if (isApproval(answer)) return `${answer.by} says to go ahead as you think best.`;
  throw new ToolError(`There is no answer. ${describeRefusal(answer)}`);
}
