import { isDeepStrictEqual } from "node:util";
import type { OpenCall } from "../session/history.ts";
import type { CallPart, CallResult } from "../session/messages.ts";
import type { Session } from "../session/session.ts";
import { mendCall } from "../tools/mending/call.ts";
import { type BatchedCall, ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { withdrawals } from "./ask.ts";
import { finish, INTERRUPTED, parse, runCall } from "./call.ts";
import { occasionOf } from "./permit.ts";

/** Each may be a process in the sandbox, or a subagent with a model call of its own. */
const MAX_SIDE_BY_SIDE = 25;

const ABANDONED = "Not run: the call that it was part of has ended.";
const DIVERGED =
  "After a pause this went on with other calls than before, so it was stopped. Its earlier calls may have had effects.";

/** What the model is told of calls that outlived their run. */
export const RUN_OVER = { running: INTERRUPTED, pending: "Not run: the run ended first." };

/** Gives each open call of the last step its result, then starts a checkpoint if any could write. */
export async function runCalls(agent: Agent): Promise<void> {
  try {
    await runPending(
      agent,
      agent.conversation.history.calls.filter(({ batch }) => !batch),
    );
    await closeAbandoned(agent);
  } finally {
    if (agent.run.unsaved.some(({ finished }) => finished)) agent.checkpoints?.take();
  }
}

/** Runs the calls inside a `batch` or a script. Each is journalled, so that none runs twice when that is taken up again. */
export async function runBatch(
  agent: Agent,
  batch: CallPart,
  batched: readonly BatchedCall[],
  made = 0,
): Promise<CallResult[]> {
  const { conversation } = agent;
  const lone = agent.tools
    .filter(({ name, concludes }) => concludes || name === "batch")
    .map(({ name }) => name.toLowerCase());
  const calls = batched.map(({ tool, parameters }, index) =>
    mendCall(agent.tools, {
      type: "call",
      id: `${batch.id}#${made + index + 1}`,
      tool,
      input: JSON.stringify(parameters),
    }),
  );
  const misplaced = calls.find(({ tool }) => lone.includes(tool.toLowerCase()));
  if (misplaced) throw new ToolError(`A batch cannot hold ${misplaced.tool}. Nothing was run: call that by itself.`);

  const parts = (): OpenCall[] =>
    conversation.history.calls.filter((open) => open.batch === batch.id).slice(made, made + batched.length);
  const journalled = parts().map(({ call }) => call);
  if (journalled.length === 0) await conversation.record({ type: "batch.opened", call: batch.id, calls });
  // Neither an approval nor a result may pass to a call other than the one that it was for.
  else if (!isDeepStrictEqual(journalled, calls)) throw new ToolError(DIVERGED);
  await runPending(agent, parts());
  return parts().flatMap(({ result }) => result ?? []);
}

/** A resumed script may end before it comes back to the calls that it had been waiting for. */
async function closeAbandoned(agent: Agent): Promise<void> {
  const { conversation, session, run } = agent;
  for (const { call } of conversation.history.calls.filter(({ batch, state }) => batch && state === "pending")) {
    await session.record(...withdrawals(run, ABANDONED, occasionOf(agent, call)));
    await finish(conversation, call, { status: "error", title: call.tool, output: ABANDONED }, 0);
  }
}

/** Fails the open calls in the given states, since a provider refuses a history with an unanswered call. */
export async function closeCalls(
  session: Session,
  outputs: { readonly running: string; readonly pending?: string },
): Promise<void> {
  for (const conversation of session.conversations()) {
    // Closing the last one can open those of a message that waited behind it.
    const next = (): OpenCall | undefined =>
      conversation.history.calls.find(({ state }) => state === "running" || (state === "pending" && outputs.pending));
    for (let open = next(); open; open = next()) {
      const output = (open.state === "pending" && outputs.pending) || outputs.running;
      const { call, title = call.tool } = open;
      const interrupted = open.state === "running" || undefined;
      await finish(conversation, call, { status: "error", title, output, interrupted }, 0);
    }
  }
}

/** Reads and subagents run side by side. A call that writes waits for the calls before it, and runs alone. */
async function runPending(agent: Agent, calls: readonly OpenCall[]): Promise<void> {
  const pending = calls.filter(({ state }) => state === "pending");
  let reads: Promise<void>[] = [];
  for (const { call } of pending) {
    const parsed = parse(agent, call);
    if ("tool" in parsed && parsed.tool.writes) {
      await settle(reads);
      reads = [];
      await agent.checkpoints?.saved();
      await runCall(agent, call, parsed);
    } else {
      if (reads.length === MAX_SIDE_BY_SIDE) await settle(reads.splice(0));
      reads.push(runCall(agent, call, parsed));
    }
  }
  await settle(reads);
}

/** Unlike `Promise.all`, leaves nothing running when it rejects. */
async function settle(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}
