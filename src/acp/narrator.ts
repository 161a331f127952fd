import type { PlanEntry, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { printable } from "../cli/terminal.ts";
import type { Ask } from "../session/ask.ts";
import type { Entry, EventOf } from "../session/events.ts";
import { totalTokens } from "../session/history.ts";
import type { CallPart, Delta } from "../session/messages.ts";
import { type Todo, todosOf } from "../session/todos.ts";
import { inline } from "../transcript/markdown/markup.ts";
import { describeCall, describeResult } from "./calls.ts";
import { verbatim } from "./content.ts";

/** Each update replaces the call's whole content, so a running command shows only its tail, and only so often. */
const LIVE_OUTPUT = { chars: 8_000, everyMs: 100 };
const CHUNKS = { text: "agent_message_chunk", reasoning: "agent_thought_chunk" } as const;

interface OpenCall {
  readonly toolCallId: string;
  readonly part: CallPart;
  tail: string;
  timer?: NodeJS.Timeout;
}

/** Tells an editor what a journal says, as it grows or from its start. */
export class Narrator {
  readonly #folder: string;
  readonly #calls = new Map<string, OpenCall>();
  readonly #subagents = new Map<string | undefined, string>();
  readonly #send: (update: SessionUpdate) => void = () => {};
  #cost = 0;
  #unpriced = false;

  /** `known` are the entries that the editor has already. */
  constructor(folder: string, send: (update: SessionUpdate) => void, known: readonly Entry[] = []) {
    this.#folder = folder;
    for (const entry of known) this.tell(entry);
    this.#send = send;
  }

  /** Also says what went by as a stream, and what the person said. */
  retell(entry: Entry): void {
    if (entry.type === "message" && !entry.synthetic && !entry.child) {
      this.#say("user_message_chunk", entry.asked ?? entry.text);
      for (const { mediaType: mimeType, base64: data } of entry.attachments ?? []) {
        if (mimeType.startsWith("image/"))
          this.#send({ sessionUpdate: "user_message_chunk", content: { type: "image", mimeType, data } });
      }
    }
    if (entry.type === "ask.answered" && entry.verdict === "reply") this.#say("user_message_chunk", entry.text ?? "");
    if (entry.type === "step") for (const part of entry.parts) if (part.type !== "call") this.stream(part, entry.child);
    this.tell(entry);
  }

  stream(delta: Delta, child: string | undefined): void {
    if (delta.type === "call.pending") return;
    if (delta.type === "call.output") this.#showOutput(keyOf(child, delta.call), delta.text);
    else if (!child) this.#say(CHUNKS[delta.type], delta.text);
  }

  tell(entry: Entry): void {
    if (entry.type === "step" || entry.type === "summariser.replied") {
      this.#cost += entry.cost ?? 0;
      this.#unpriced ||= entry.cost === undefined;
    }
    switch (entry.type) {
      case "message":
        for (const { call } of entry.inserts ?? []) this.#open(entry, call);
        return;
      case "step":
        for (const part of entry.parts) if (part.type === "call") this.#open(entry, part);
        return;
      case "batch.opened":
        for (const call of entry.calls) this.#open(entry, call);
        return;
      case "task.given":
        this.#subagents.set(entry.to, entry.agent);
        return;
      case "call.changed": {
        const key = keyOf(entry.child, entry.call);
        const part = this.#calls.get(key)?.part;
        const by = this.#subagents.get(entry.child);
        if (part) this.#update(key, describeCall(this.#folder, { ...part, input: entry.input }, by));
        return;
      }
      case "call.started":
        this.#update(keyOf(entry.child, entry.call), { status: "in_progress" });
        return;
      case "call.finished": {
        const key = keyOf(entry.child, entry.call);
        clearTimeout(this.#calls.get(key)?.timer);
        this.#update(key, describeResult(this.#folder, entry));
        this.#calls.delete(key);
        const todos = todosOf(entry);
        if (todos) this.#send({ sessionUpdate: "plan", entries: todos.flatMap(planEntry) });
        return;
      }
      case "ask.opened":
        if (entry.ask.kind === "question") this.#say(CHUNKS.text, `\n\n${entry.ask.shown.text}\n\n`);
        return;
      case "step.failed":
        if (entry.retryInMs !== undefined && !entry.child) this.note(`The model call is repeated: ${entry.error}`);
        return;
      case "history.summarised":
        if (!entry.child) this.note("The earlier conversation was summarised to make room.");
        return;
      case "notice":
        this.note(entry.text);
        return;
      case "run.ended":
        if (entry.outcome.kind === "out-of-budget") this.note(`The run reached its limit of ${entry.outcome.limit}.`);
        return;
    }
  }

  /** How full the window is after this step, and what the session has cost if every price is known. */
  measure({ usage }: EventOf<"step">, size: number): void {
    const cost = this.#unpriced ? undefined : { amount: this.#cost, currency: "USD" };
    this.#send({ sessionUpdate: "usage_update", used: totalTokens(usage), size, cost });
  }

  /** Words of the runtime's, set apart from the model's. */
  note(text: string): void {
    this.#say(CHUNKS.text, `\n\n> ${inline(text)}\n\n`);
  }

  /** The editor's id for the call that an ask is about, if there is one. */
  callOf({ occasion }: Ask): string | undefined {
    const [child, _round, ...call] = occasion.split("/");
    return this.#calls.get(keyOf(child, call.join("/")))?.toolCallId;
  }

  #say(sessionUpdate: "user_message_chunk" | (typeof CHUNKS)[keyof typeof CHUNKS], text: string): void {
    if (text) this.#send({ sessionUpdate, content: { type: "text", text } });
  }

  #open({ position, child }: { position: number; child?: string }, call: CallPart): void {
    // Some providers use the same ids in every step.
    const toolCallId = `${position}-${call.id}`;
    this.#calls.set(keyOf(child, call.id), { toolCallId, part: call, tail: "" });
    const described = describeCall(this.#folder, call, this.#subagents.get(child));
    this.#send({ sessionUpdate: "tool_call", toolCallId, ...described });
  }

  #update(key: string, change: Omit<ToolCallUpdate, "toolCallId">): void {
    const toolCallId = this.#calls.get(key)?.toolCallId;
    if (toolCallId) this.#send({ sessionUpdate: "tool_call_update", toolCallId, ...change });
  }

  #showOutput(key: string, text: string): void {
    const call = this.#calls.get(key);
    if (!call) return;
    call.tail = (call.tail + text).slice(-LIVE_OUTPUT.chars);
    call.timer ??= setTimeout(() => {
      call.timer = undefined;
      this.#update(key, { content: [verbatim(printable(call.tail))] });
    }, LIVE_OUTPUT.everyMs);
  }
}

function keyOf(child: string | undefined, call: string): string {
  return `${child ?? "root"}/${call}`;
}

/** The protocol has no status for a cancelled item. */
function planEntry({ content, status, priority }: Todo): PlanEntry[] {
  if (status === "cancelled") return [];
  return [{ content, status, priority: priority === "high" || priority === "low" ? priority : "medium" }];
}
