import type { Session } from "../session/session.ts";
import type { Agent } from "./agent.ts";
import { finish, INTERRUPTED, parse, runCall } from "./call.ts";

/** What the model is told of calls that outlived their run. */
export const RUN_OVER = { running: INTERRUPTED, pending: "Not run: the run ended first." };

/** Gives each open call of the last step its result. Reads run side by side; a call that writes runs alone. */
export async function runCalls(agent: Agent): Promise<void> {
  let reads: Promise<void>[] = [];
  try {
    for (const { call } of agent.conversation.history.calls.filter(({ state }) => state === "pending")) {
      const parsed = parse(agent, call);
      if ("tool" in parsed && parsed.tool.writes) {
        await settle(reads);
        reads = [];
        await agent.checkpoints?.saved();
        await runCall(agent, call, parsed);
      } else {
        reads.push(runCall(agent, call, parsed));
      }
    }
    await settle(reads);
  } finally {
    if (agent.run.unsaved.some(({ finished }) => finished)) agent.checkpoints?.take();
  }
}

/** Fails the open calls in the given states, since a provider refuses a history with an unanswered call. */
export async function closeCalls(
  session: Session,
  outputs: { readonly running: string; readonly pending?: string },
): Promise<void> {
  for (const conversation of session.conversations()) {
    for (const { call, state } of [...conversation.history.calls]) {
      const output = state === "finished" ? undefined : outputs[state];
      if (output) await finish(conversation, call, { status: "error", title: call.tool, output }, 0);
    }
  }
}

/** Unlike `Promise.all`, leaves nothing running when it rejects. */
async function settle(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}
