import type { EventOf } from "../session/events.ts";
import { textOf } from "../session/history.ts";
import type { CallPart, Part, Reply } from "../session/messages.ts";
import { readArguments } from "../tools/mending/arguments.ts";
import { mendCall, toolNamed } from "../tools/mending/call.ts";
import type { Agent } from "./agent.ts";
import { writtenCalls } from "./written-calls.ts";

interface Interpreted {
  /** What the model meant, which is what the journal keeps. */
  readonly reply: Reply;
  /** The results of calls that must not run. */
  readonly refused?: readonly EventOf<"call.finished">[];
  /** What to tell the model about a reply that cannot be used as it is. */
  readonly remark?: string;
  /** Why to give up. */
  readonly failure?: string;
}

const WASTED_STEPS = 3;
const EMPTY = {
  remark: "Your reply was empty. Carry on with the task, or give your final report.",
  failure: "The model keeps replying with nothing.",
};
const CUT_OFF = "Your reply was cut off at the length limit. Carry on, in shorter replies.";
const OVERLONG = {
  remark: "Your reply was too long, so it was dropped and nothing was run. Carry on, with less text and fewer calls.",
  failure: "The model's replies keep running past the length limit.",
};
const CUT_CALL =
  "Not run: your reply was cut off, so none of its calls ran. Send them again, fewer or smaller at a time.";
const AS_TEXT = {
  remark:
    "Your reply has a tool call as text, so nothing was run. To make it, send it as a real tool call or, if you cannot, reply with the whole call and no other words or code fence. If you were only quoting it, answer again with it in a code block, below a sentence of your own.",
  failure: "The model keeps writing its tool calls as text. Check that its server has a tool-call parser for it.",
};

export function interpret(agent: Agent, reply: Reply): Interpreted {
  if (reply.finish === "content-filter") return { reply };
  const calls = reply.parts.filter((part) => part.type === "call");
  if (isSilent(reply) || hasCutCalls(reply)) {
    const recent = [...stepsOf(agent), reply].slice(-WASTED_STEPS);
    const stuck = recent.length === WASTED_STEPS && recent.every((each) => isSilent(each) || hasCutCalls(each));
    const { remark, failure } = reply.finish === "length" || calls.length > 0 ? OVERLONG : EMPTY;
    const refused = calls.map(notRun);
    return stuck ? { reply, refused, failure } : { reply, refused, remark: calls.length > 0 ? undefined : remark };
  }
  if (reply.finish === "length") return { reply, remark: CUT_OFF };
  try {
    return calls.length > 0 ? mended(agent, reply) : fromText(agent, reply);
  } catch (error) {
    // Arguments can be nested too deeply to compare or to write out again.
    if (error instanceof RangeError) return { reply };
    throw error;
  }
}

/** Some servers close the JSON of a call that was cut off, so that it looks whole. Others do not say why they stopped. */
function hasCutCalls({ finish, parts }: Reply): boolean {
  const last = parts.findLast((part) => part.type === "call")?.input.trim();
  if (last === undefined) return false;
  return finish === "length" || (finish === "other" && readArguments(last || "{}") === undefined);
}

function notRun({ id, tool }: CallPart): EventOf<"call.finished"> {
  return { type: "call.finished", call: id, status: "error", title: tool, output: CUT_CALL, ms: 0 };
}

function mended({ tools }: Agent, reply: Reply): Interpreted {
  const parts = reply.parts.map((part): Part => (part.type === "call" ? mendCall(tools, part) : part));
  return { reply: { ...reply, parts } };
}

function fromText(agent: Agent, reply: Reply): Interpreted {
  if (agent.offered.length === 0) return { reply };
  const { messages } = agent.conversation.history;
  const written = writtenCalls(textOf(reply.parts), (name) => toolNamed(agent.tools, name) !== undefined, messages);
  if (!written) return { reply };
  if (written !== "unclear") {
    const thoughts = reply.parts.filter(({ type }) => type === "reasoning");
    return mended(agent, { ...reply, parts: [...thoughts, ...written.calls], finish: "tool-calls" });
  }
  const since = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const wasTold = since.some((message) => message.role === "user" && message.text === AS_TEXT.remark);
  return { reply, remark: AS_TEXT.remark, failure: wasTold ? AS_TEXT.failure : undefined };
}

function stepsOf({ conversation, run }: Agent): Reply[] {
  return run.all("step").filter(({ child }) => child === conversation.child);
}

function isSilent({ parts }: Reply): boolean {
  return textOf(parts) === "" && parts.every((part) => part.type !== "call");
}
