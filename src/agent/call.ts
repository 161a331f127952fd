import type { AgentHooks } from "../extensions/plugins/hooks.ts";
import { SandboxError } from "../sandbox/sandbox.ts";
import type { Shown } from "../session/ask.ts";
import type { CallPart, CallResult } from "../session/messages.ts";
import type { Conversation } from "../session/session.ts";
import { bashTargets } from "../tools/bash-targets.ts";
import { parseCall, runTool } from "../tools/registry.ts";
import { type Tool, type ToolContext, ToolError, type ToolOutput } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { judge, Parked, withdrawals } from "./ask.ts";
import { OutOfTime, withinTime } from "./budget.ts";
import { closesLoop } from "./doom-loop.ts";
import { nestedInstructions } from "./instructions.ts";
import { reportRefusedHosts } from "./network.ts";
import { changedInput, occasionOf, permit } from "./permit.ts";
import { toolContext } from "./tool-context.ts";

export const INTERRUPTED = "This call was interrupted.";
const PARTIAL_OUTPUT_CHARS = 8_000;

interface Valid {
  readonly tool: Tool;
  readonly input: unknown;
}

type Parsed = Valid | { readonly problem: string };
type Within = <T>(work: (context: ToolContext) => Promise<T>) => Promise<T>;

/** A malformed call becomes a result that says how to make it. */
export function parse(agent: Agent, call: CallPart): Parsed {
  const hidden = agent.tools.some(({ name }) => name.toLowerCase() === call.tool.toLowerCase());
  try {
    return parseCall(hidden ? agent.tools : agent.offered, call);
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

/** Takes one call through the permission check to its result. It rejects only for what ends or parks the run. */
export async function runCall(agent: Agent, call: CallPart, parsed: Parsed): Promise<void> {
  const { session, conversation, run } = agent;
  if ("problem" in parsed) {
    return finish(conversation, call, { status: "error", title: call.tool, output: parsed.problem }, 0);
  }

  const { tool } = parsed;
  let title = tool.title(parsed.input);
  let began = Date.now();
  let partial = "";
  const progress = (text: string): void => {
    partial = (partial + text).slice(-PARTIAL_OUTPUT_CHARS);
    conversation.stream({ type: "call.output", call: call.id, text });
  };
  // A repeatable call only waits for people or for other calls, which mind the time themselves.
  const within: Within = (work) =>
    tool.repeatable
      ? work(toolContext(agent, call, { signal: agent.signal, progress }))
      : withinTime(agent, (signal) => work(toolContext(agent, call, { signal, progress })));

  try {
    const final = agent.hooks ? await hooked(agent, agent.hooks, call, parsed) : parsed;
    title = tool.title(final.input);
    await check(agent, call, final, within);
    if (agent.leaving?.aborted) throw new Parked();
    began = Date.now();
    if (!tool.repeatable) {
      await conversation.record({ type: "call.started", call: call.id, writes: tool.writes, title });
    }
    const result = await perform(agent, call, final, within);
    await finish(conversation, call, { status: "completed", title, ...result }, Date.now() - began);
  } catch (error) {
    // A call that has not started stays open, for whoever takes the run up next.
    const started = conversation.history.calls.some((open) => open.call === call && open.state === "running");
    agent.shared.parking ||= error instanceof Parked;
    if (error instanceof Parked || (agent.signal.aborted && !started)) throw error;

    const problem = agent.signal.aborted ? INTERRUPTED : (error as Error).message;
    // Or the next command would be shown as the one that wanted them.
    if (started && tool.permission === "bash") agent.doorman.takeRefused();
    const output = partial ? `${problem}\nOutput until then:\n${partial}` : problem;
    await session.record(...withdrawals(run, "The call has failed.", occasionOf(agent, call)));
    const endsRun = agent.signal.aborted || error instanceof SandboxError;
    const interrupted = (started && (endsRun || error instanceof OutOfTime)) || undefined;
    await finish(conversation, call, { status: "error", title, output, interrupted }, Date.now() - began);
    if (endsRun) throw error;
  }
}

export function finish(conversation: Conversation, call: CallPart, result: CallResult, ms: number): Promise<void> {
  return conversation.record({ type: "call.finished", call: call.id, ms, ...result });
}

/** The call as plugins leave it. A change is journalled, so that after parking the call is still the one that was shown. */
async function hooked(agent: Agent, hooks: AgentHooks, call: CallPart, { tool, input }: Valid): Promise<Valid> {
  const watched = hooks.watched(tool, call);
  const journalled = changedInput(agent, call);
  const changed = journalled ?? (await hooks.before(tool, call));
  if (changed === undefined) return { tool: watched, input };
  if (!journalled) await agent.conversation.record({ type: "call.changed", call: call.id, input: changed });
  try {
    return parseCall([watched], { ...call, input: changed });
  } catch (cause) {
    throw new ToolError(`Not run. A plugin changed this call. ${(cause as Error).message}`, { cause });
  }
}

async function check(agent: Agent, call: CallPart, { tool, input }: Valid, within: Within): Promise<void> {
  const { history } = agent.conversation;
  const looping = closesLoop(history, call);
  const needs = await within((context) => tool.needs(input, context));
  const asArguments = (): Shown => ({ form: "arguments", tool: tool.name, text: JSON.stringify(input, null, 2) });
  await permit(agent, {
    call,
    needs: looping ? [...needs, { permission: "doom_loop", subject: tool.name, always: tool.name }] : needs,
    reason: (input as { description?: string }).description ?? history.said,
    preview: () => within(async (context) => (await tool.preview?.(input, context)) ?? asArguments()),
  });
  if (looping) await agent.conversation.remark("You are repeating calls, with the same results. Try something else.");
}

async function perform(
  agent: Agent,
  call: CallPart,
  { tool, input }: Valid,
  within: Within,
): Promise<Omit<CallResult, "status" | "title">> {
  const run = (): ReturnType<typeof runTool> => within((context) => runTool(tool, input, context));
  const isCommand = tool.permission === "bash" || tool.connects;
  const refused = async (): Promise<string[]> => (isCommand ? reportRefusedHosts(agent, call, tool.title(input)) : []);
  const began = Date.now();
  const running = isCommand ? agent.doorman.during((need) => judge(agent, need), run) : run();
  // Where a command would exit with an error, such a program fails its call.
  const result = await running.catch(async (cause) => {
    if (!(tool.connects && cause instanceof ToolError)) throw cause;
    throw new ToolError([cause.message, ...(await refused())].join("\n"), { cause });
  });
  const refusals = await refused();
  const notes = [...refusals, ...(await omissions(agent, { tool, input }, result, Date.now() - began))];
  if (tool.name === "read") await nestedInstructions(agent, Object.keys(result.metadata?.seen ?? {}));
  const metadata = refusals.length > 0 ? { ...result.metadata, refused: true } : result.metadata;
  return { ...result, metadata, output: [result.output, ...notes].join("\n") };
}

/** What the call wrote that will not be published, and what the last checkpoint could not hold. */
async function omissions(
  agent: Agent,
  { tool, input }: Valid,
  { metadata }: ToolOutput,
  ms: number,
): Promise<string[]> {
  const { checkpoints, gated, parent, signal } = agent;
  if (!checkpoints || !gated) return [];
  const paths = Array.isArray(metadata?.written) ? metadata.written.map(String) : [];
  const { command, workdir } = input as { command: string; workdir?: string };
  const written = tool.name === "bash" ? { ...(await bashTargets(command, workdir)), withinMs: ms } : { paths };
  return [...(await checkpoints.noteWritten(written, signal)), ...(parent ? [] : checkpoints.noteLeftOut())];
}
