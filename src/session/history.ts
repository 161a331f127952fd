import type { EventOf, SessionEvent } from "./events.ts";
import type { CallPart, CallResult, Message, Part, Usage } from "./messages.ts";

export interface OpenCall {
  readonly call: CallPart;
  /** The id of the `batch` call that it is part of. */
  readonly batch?: string;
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
  /** The content hash of each file as the model last saw it, by path. */
  readonly seen = new Map<string, string>();
  /** The hosts that the last step was refused. */
  wanted: EventOf<"hosts.wanted">[] = [];
  /** Counts steps and messages with inserts, whatever is pruned or reset, since calls' ids repeat between them. */
  round = 0;
  /** The steps since it was last given a task. */
  steps = 0;
  /** How many of the oldest tool results have been pruned. */
  pruned = 0;
  /** The provider's count of the tokens in the first `messages` messages, the system text included. */
  measured: { tokens: number; messages: number } | undefined;
  /** Providers refuse anything between a call and its result, so messages wait here meanwhile. */
  #held: Message[] = [];
  /** The message that the open calls belong to, when they are not a step's. */
  #draft: EventOf<"message"> | undefined;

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
        if (!event.synthetic) this.steps = 0;
        if (event.inserts?.length) {
          this.round += 1;
          this.#draft = event;
          this.calls = event.inserts.map(({ call }) => ({ call, state: "pending" }));
        } else {
          this.#held.push({ role: "user", text: event.text, attachments: event.attachments });
          this.#release();
        }
        return;
      case "batch.opened":
        this.calls.push(...event.calls.map((call): OpenCall => ({ call, batch: event.call, state: "pending" })));
        return;
      case "hosts.wanted":
        this.wanted.push(event);
        return;
      case "step":
        this.round += 1;
        this.steps += 1;
        this.wanted = [];
        this.messages.push({ role: "assistant", model: event.model, parts: event.parts });
        this.calls = event.parts.filter((part) => part.type === "call").map((call) => ({ call, state: "pending" }));
        this.#measure(event.usage);
        return;
      case "call.started":
        this.#update(event.call, { state: "running" });
        return;
      case "call.finished": {
        const { status, title, output, metadata, attachments } = event;
        for (const [path, hash] of Object.entries(metadata?.seen ?? {})) this.seen.set(path, String(hash));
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
        this.seen.clear();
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
    const made = this.calls.flatMap(({ call, result, batch }) => (result && !batch ? [{ call, result }] : []));
    if (this.#draft)
      this.messages.push(
        fillIn(
          this.#draft,
          made.map(({ result }) => result),
        ),
      );
    else this.messages.push(...made.map((done) => ({ role: "tool", ...done }) as const));
    this.messages.push(...this.#held);
    this.#draft = undefined;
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

function fillIn({ text, inserts = [] }: EventOf<"message">, results: readonly CallResult[]): Message {
  const pieces = inserts.map(({ at }, index) => {
    const output = results[index]?.output.replace(/\n?\[Exit code 0\]$/, "");
    return `${text.slice(inserts[index - 1]?.at ?? 0, at)}${output}`;
  });
  const attachments = results.flatMap((result) => result.attachments ?? []);
  return { role: "user", text: pieces.join("") + text.slice(inserts.at(-1)?.at), attachments };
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
