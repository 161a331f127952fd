import { SandboxError } from "../sandbox/sandbox.ts";
import type { CallPart, CallResult } from "../session/messages.ts";
import type { Session } from "../session/session.ts";
import { parseCall, runTool } from "../tools/registry.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { withinTime } from "./budget.ts";
import { permit } from "./permit.ts";

const PARTIAL_OUTPUT_CHARS = 8_000;

/** What the model is told of calls that outlived their run. */
export const RUN_OVER = { running: "This call was interrupted.", pending: "Not run: the run ended first." };

/** Gives each open call of the last step its result. Reads run side by side; a call that writes runs alone. */
export async function runCalls(agent: Agent): Promise<void> {
  let reads: Promise<void>[] = [];
  try {
    for (const { call } of agent.session.history.calls.filter(({ state }) => state === "pending")) {
      const parsed = parse(agent, call);
      if ("problem" in parsed) {
        reads.push(finish(agent.session, call, { status: "error", title: call.tool, output: parsed.problem }, 0));
      } else if (parsed.tool.writes) {
        await settle(reads);
        reads = [];
        await agent.checkpoints?.saved();
        await runCall(agent, call, parsed.tool, parsed.input);
      } else {
        reads.push(runCall(agent, call, parsed.tool, parsed.input));
      }
    }
    await settle(reads);
  } finally {
    if (agent.run.unsaved.size > 0) agent.checkpoints?.take();
  }
}

/** Fails the open calls in the given states, since a provider refuses a history with an unanswered call. */
export async function closeCalls(
  session: Session,
  outputs: { readonly running: string; readonly pending?: string },
): Promise<void> {
  for (const { call, state } of [...session.history.calls]) {
    const output = state === "finished" ? undefined : outputs[state];
    if (output) await finish(session, call, { status: "error", title: call.tool, output }, 0);
  }
}

function parse(agent: Agent, call: CallPart): { tool: Tool; input: unknown } | { problem: string } {
  try {
    return parseCall(agent.tools, call);
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

async function runCall(agent: Agent, call: CallPart, tool: Tool, input: unknown): Promise<void> {
  const { session, sandbox, policy } = agent;
  const title = tool.title(input);
  const began = Date.now();
  let partial = "";
  const context = (signal: AbortSignal): ToolContext => ({
    sandbox,
    signal,
    allows: (need) => policy.judge(need).action === "allow",
    progress(text) {
      partial = (partial + text).slice(-PARTIAL_OUTPUT_CHARS);
      session.updates.emit("delta", { type: "call.output", call: call.id, text });
    },
  });

  try {
    await permit(agent, call, await withinTime(agent, (signal) => tool.needs(input, context(signal))));
    await session.record({ type: "call.started", call: call.id, writes: tool.writes });
    const output = await withinTime(agent, (signal) => runTool(tool, input, context(signal)));
    await finish(session, call, { status: "completed", title, ...output }, Date.now() - began);
  } catch (error) {
    const fatal = agent.signal.aborted || error instanceof SandboxError;
    const problem = agent.signal.aborted ? RUN_OVER.running : (error as Error).message;
    const output = partial ? `${problem}\nOutput until then:\n${partial}` : problem;
    await finish(session, call, { status: "error", title, output }, Date.now() - began);
    if (fatal) throw error;
  }
}

function finish(session: Session, call: CallPart, result: CallResult, ms: number): Promise<void> {
  return session.record({ type: "call.finished", call: call.id, ms, ...result });
}

/** Unlike `Promise.all`, leaves nothing running when it rejects. */
async function settle(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}
