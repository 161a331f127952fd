import { isDeepStrictEqual } from "node:util";
import type { History } from "../session/history.ts";
import type { CallPart, CallResult } from "../session/messages.ts";

const LONGEST_CYCLE = 4;
const ROUNDS = 3;

interface Made {
  readonly call: CallPart;
  readonly result?: CallResult;
}

/** Whether this call would end the third round of a cycle whose results have not changed. Any message ends a cycle. */
export function closesLoop(history: Pick<History, "messages" | "calls">, call: CallPart): boolean {
  const made = recentCalls(history, call);
  for (let length = 1; length <= LONGEST_CYCLE && length * ROUNDS <= made.length; length++) {
    const repeats = (current: Made, index: number): boolean => isRepeat(current, made[index + length]);
    if (made.slice(0, length * (ROUNDS - 1)).every(repeats)) return true;
  }
  return false;
}

/** Newest first, beginning with `call`. */
function recentCalls({ messages, calls }: Pick<History, "messages" | "calls">, call: CallPart): Made[] {
  const before = calls.slice(
    0,
    calls.findIndex((open) => open.call.id === call.id),
  );
  const made: Made[] = [{ call }, ...before.slice(-LONGEST_CYCLE * ROUNDS).toReversed()];
  for (let index = messages.length - 1; made.length < LONGEST_CYCLE * ROUNDS; index--) {
    const message = messages[index];
    if (!message || message.role === "user") break;
    if (message.role === "tool") made.push(message);
  }
  return made;
}

function isRepeat(later: Made, earlier: Made | undefined): boolean {
  if (later.call.tool !== earlier?.call.tool) return false;
  if (later.result && earlier.result && later.result.output !== earlier.result.output) return false;
  return later.call.input === earlier.call.input || isDeepStrictEqual(meaning(later.call), meaning(earlier.call));
}

/** The order of the arguments, and the agent's description of the call, make no difference. */
function meaning({ input }: CallPart): unknown {
  try {
    return { ...JSON.parse(input), description: undefined };
  } catch {
    return input;
  }
}
