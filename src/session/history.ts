import type { SessionEvent } from "./events.ts";
import type { CallPart, CallResult, Message, Part, Usage } from "./messages.ts";

export interface OpenCall {
  readonly call: CallPart;
  state: "pending" | "running" | "finished";
  result?: CallResult;
}

const PRUNED = "[This old result was removed to save space. Repeat the call if you need it.]";

/** The conversation as the model sees it. */
export class History {
  messages: Message[] = [];
  /** The last step's calls, until all of them have finished. */
  calls: OpenCall[] = [];
  /** What earlier messages have quoted. */
  readonly quoted = new Set<string>();
  /** How many of the oldest tool results have been pruned. */
  pruned = 0;
  /** The provider's count of the tokens in the first `messages` messages, the system text included. */
  measured: { tokens: number; messages: number } | undefined;
  /** Providers refuse anything between a call and its result, so messages wait here meanwhile. */
  #held: Message[] = [];

  /** The model's last word, when it called no tool and nobody has spoken since. */
  get answer(): string | undefined {
    const last = this.messages.at(-1);
    return last?.role === "assistant" && this.calls.length === 0 ? textOf(last.parts) : undefined;
  }

  /** What the model said beside its open calls. */
  get said(): string {
    const last = this.messages.at(-1);
    return last?.role === "assistant" ? textOf(last.parts) : "";
  }

  apply(event: SessionEvent): void {
    switch (event.type) {
      case "message":
        for (const name of event.quotes ?? []) this.quoted.add(name);
        this.#held.push({ role: "user", text: event.text, attachments: event.attachments });
        this.#release();
        return;
      case "step":
        this.messages.push({ role: "assistant", model: event.model, parts: event.parts });
        this.calls = event.parts.filter((part) => part.type === "call").map((call) => ({ call, state: "pending" }));
        this.#measure(event.usage);
        return;
      case "call.started":
        this.#update(event.call, { state: "running" });
        return;
      case "call.finished": {
        const { status, title, output, metadata, attachments } = event;
        this.#update(event.call, { state: "finished", result: { status, title, output, metadata, attachments } });
        this.#release();
        return;
      }
      case "history.pruned":
        this.#prune(event.results);
        return;
      case "history.reset":
        this.messages = [];
        this.quoted.clear();
        this.pruned = 0;
        this.measured = undefined;
        return;
    }
  }

  #measure(usage: Usage): void {
    const tokens = totalTokens(usage);
    this.measured = tokens > 0 ? { tokens, messages: this.messages.length } : undefined;
  }

  #update(id: string, change: Partial<OpenCall>): void {
    const open = this.calls.find(({ call }) => call.id === id);
    if (open) Object.assign(open, change);
  }

  /** Results enter the history together and in the calls' order, whichever finished first. */
  #release(): void {
    if (this.calls.some(({ result }) => !result)) return;
    for (const { call, result } of this.calls) if (result) this.messages.push({ role: "tool", call, result });
    this.messages.push(...this.#held);
    this.calls = [];
    this.#held = [];
  }

  #prune(results: number): void {
    let seen = 0;
    this.messages = this.messages.map((message) => {
      if (message.role !== "tool" || ++seen <= this.pruned || seen > results) return message;
      return { ...message, result: { status: message.result.status, title: message.result.title, output: PRUNED } };
    });
    this.pruned = results;
    this.measured = undefined;
  }
}

export function textOf(parts: readonly Part[]): string {
  return parts
    .filter((part) => part.type === "text")
    .map((part) => part.text)
    .join("\n\n")
    .trim();
}

export function totalTokens(usage: Usage): number {
  return usage.input + usage.output + usage.reasoning + usage.cacheRead + usage.cacheWrite;
}
