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

const SILENT_STEPS = 3;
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
  if (calls.length > 0) return isCut(reply, calls) ? { reply, refused: calls.map(notRun) } : mended(agent, reply);
  if (isSilent(reply)) {
    const recent = [...stepsOf(agent), reply].slice(-SILENT_STEPS);
    const { remark, failure } = reply.finish === "length" ? OVERLONG : EMPTY;
    return recent.length === SILENT_STEPS && recent.every(isSilent) ? { reply, failure } : { reply, remark };
  }
  return reply.finish === "length" ? { reply, remark: CUT_OFF } : fromText(agent, reply);
}

/** Some servers close the JSON of a call that was cut off, so that it looks whole. Others do not say why they stopped. */
function isCut({ finish }: Reply, calls: readonly CallPart[]): boolean {
  const last = calls.at(-1)?.input.trim();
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
