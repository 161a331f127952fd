import { eventWithout, messageWithout, removalOf, SUMMARY_DELETED, withoutCopies } from "./comments.ts";
import type { EventOf, SessionEvent } from "./events.ts";
import { applyChange, type FixedPrompt } from "./fixed-prompt.ts";
import type { CallPart, CallResult, Message, Part, Usage } from "./messages.ts";
import { recapOf } from "./recap.ts";
import { cut, estimateTokens, pruned, withoutAttachments, withoutReasoning } from "./shorten.ts";

export interface OpenCall {
  readonly call: CallPart;
  /** The id of the `batch` call that it is part of. */
  readonly batch?: string;
  /** The arguments that plugins gave it. */
  changed?: string;
  /** Known once it has started. */
  title?: string;
  state: "pending" | "running" | "finished";
  result?: CallResult;
}

/** The conversation as the model sees it. */
export class History {
  messages: Message[] = [];
  /** The system prompt and the tools, from the first step until a summary rewrites the history anyway. */
  fixed: FixedPrompt | undefined;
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
  /** The tokens in `messages`, judged by their length. */
  estimate = 0;
  /** The provider's last count, the system text and the tools included, and `estimate` as it was then. */
  measured: { tokens: number; estimate: number } | undefined;
  /** How often it has been shortened since the last step or request. */
  shortenings = 0;
  /** The latest summary, and the message that carries it. */
  recap: { summary: string; message: Message } | undefined;
  /** The latest todo list, as JSON. */
  todos: string | undefined;
  /** The event behind each user message, and what the message still quotes. */
  readonly #origins = new WeakMap<Message, { event: EventOf<"message">; quotes?: readonly string[] }>();
  /** Providers refuse anything between a call and its result, so messages wait here meanwhile. */
  #held: EventOf<"message">[] = [];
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

  /** Whether it holds anything besides a summary. */
  get hasUnsummarised(): boolean {
    return this.messages.some((message) => message !== this.recap?.message);
  }

  originOf(message: Message): EventOf<"message"> | undefined {
    return this.#origins.get(message)?.event;
  }

  /** A request without the context around it, or the message itself when it does not say which part is which. */
  wordingOf(message: Message): Message {
    const event = this.originOf(message);
    if (!event?.asked) return message;
    const wording = { role: "user", text: `<request>\n${event.asked}\n</request>` } as const;
    this.#origins.set(wording, { event });
    return wording;
  }

  /** What `messages` would be after this event. */
  summarised({ before, kept, summary }: EventOf<"history.summarised">): Message[] {
    const requests = kept.map(({ index, whole }) => {
      const message = this.messages[index] as Message;
      return whole ? message : this.wordingOf(message);
    });
    return [...requests, recapOf(summary, this.todos), ...this.messages.slice(before)];
  }

  apply(event: SessionEvent): void {
    switch (event.type) {
      case "message":
        for (const name of event.quotes ?? []) this.quoted.add(name);
        if (!event.synthetic) [this.steps, this.shortenings] = [0, 0];
        this.#held.push(event);
        this.#release();
        return;
      case "batch.opened":
        this.calls.push(...event.calls.map((call): OpenCall => ({ call, batch: event.call, state: "pending" })));
        return;
      case "hosts.wanted":
        this.wanted.push(event);
        return;
      case "hosts.settled":
      case "run.ended":
        this.wanted = [];
        return;
      case "step":
        this.round += 1;
        this.steps += 1;
        this.shortenings = 0;
        this.fixed = applyChange(this.fixed, event.prompt, this.messages);
        this.#add({ role: "assistant", model: event.model, parts: event.parts });
        this.calls = event.parts.filter((part) => part.type === "call").map((call) => ({ call, state: "pending" }));
        this.#measure(event.usage);
        return;
      case "step.failed":
        if (event.dropsReasoning) this.#shorten(withoutReasoning);
        return;
      case "call.changed":
        this.#update(event.call, { changed: event.input });
        return;
      case "call.started":
        this.#update(event.call, { state: "running", title: event.title });
        return;
      case "call.finished": {
        const { status, title, output, metadata, attachments } = event;
        for (const [path, hash] of Object.entries(metadata?.seen ?? {})) this.seen.set(path, String(hash));
        if (metadata?.todos) this.todos = JSON.stringify(metadata.todos);
        this.#update(event.call, { state: "finished", result: { status, title, output, metadata, attachments } });
        this.#release();
        return;
      }
      case "history.pruned":
        this.#shorten((message, index) => (index < event.before ? pruned(message) : message));
        return;
      case "history.cut":
        this.#shorten((message, index) => (index >= event.from ? cut(message, event.chars) : message));
        return;
      case "history.stripped":
        this.#shorten(withoutAttachments);
        return;
      case "history.summarised":
        this.#summarise(event);
        return;
      case "comment.deleted":
        this.#erase(event);
        return;
      case "history.reset":
        this.messages = [];
        this.fixed = undefined;
        this.quoted.clear();
        this.seen.clear();
        this.estimate = 0;
        this.recap = undefined;
        this.todos = undefined;
        this.measured = undefined;
        return;
    }
  }

  #measure(usage: Usage): void {
    const tokens = totalTokens(usage);
    const promptCounted = tokens > usage.output + usage.reasoning;
    this.measured = promptCounted ? { tokens, estimate: this.estimate } : undefined;
  }

  #update(id: string, change: Partial<OpenCall>): void {
    const open = this.calls.find(({ call }) => call.id === id);
    if (open) Object.assign(open, change);
  }

  /** Results enter the history together and in the calls' order, whichever finished first. */
  #release(): void {
    if (this.calls.some(({ result }) => !result)) return;
    const made = this.calls.flatMap(({ call, result, batch }) => (result && !batch ? [{ call, result }] : []));
    const results = made.map(({ result }) => result);
    if (this.#draft) this.#add(fillIn(this.#draft, results), this.#draft);
    else for (const done of made) this.#add({ role: "tool", ...done });
    this.#draft = undefined;
    this.calls = [];
    this.#admitHeld();
  }

  /** A message with inserts opens calls of its own, for which those behind it wait in turn. */
  #admitHeld(): void {
    for (let held = this.#held.shift(); held; held = this.#held.shift()) {
      if (held.inserts?.length) {
        this.round += 1;
        this.#draft = held;
        this.calls = held.inserts.map(({ call }) => ({ call, state: "pending" }));
        return;
      }
      this.#add({ role: "user", text: held.text, attachments: held.attachments }, held);
    }
  }

  #add(message: Message, origin?: EventOf<"message">): void {
    this.messages.push(message);
    this.estimate += estimateTokens([message]);
    if (origin) this.#origins.set(message, { event: origin, quotes: origin.quotes });
  }

  #shorten(shorten: (message: Message, index: number) => Message): void {
    this.#replace(
      this.messages.map((message, index) => {
        const short = shorten(message, index);
        const origin = this.#origins.get(message);
        if (origin) this.#origins.set(short, origin);
        return short;
      }),
    );
  }

  #replace(messages: Message[]): void {
    this.messages = messages;
    this.estimate = estimateTokens(messages);
    this.shortenings += 1;
  }

  /** Every message stays in its place, without the comment's words. */
  #erase(event: EventOf<"comment.deleted">): void {
    const removal = removalOf(event);
    this.todos = withoutCopies(this.todos, removal, "input");
    this.messages = this.messages.map((message) => {
      if (message === this.recap?.message && event.summarised) {
        this.recap = { summary: SUMMARY_DELETED, message: recapOf(SUMMARY_DELETED, this.todos) };
        return this.recap.message;
      }
      if (message === this.recap?.message) return message;
      const origin = this.#origins.get(message);
      const erased = messageWithout(message, origin?.event, removal);
      if (origin) this.#origins.set(erased, { ...origin, event: eventWithout(origin.event, removal) });
      return erased;
    });
    this.estimate = estimateTokens(this.messages);
    this.#held = this.#held.map((held) => eventWithout(held, removal));
    this.#draft &&= eventWithout(this.#draft, removal);
    for (const open of this.calls) open.result = withoutCopies(open.result, removal);
  }

  #summarise(event: EventOf<"history.summarised">): void {
    const messages = this.summarised(event);
    this.recap = { summary: event.summary, message: messages[event.kept.length] as Message };
    this.#replace(messages);
    this.fixed = undefined;
    this.quoted.clear();
    for (const name of messages.flatMap((message) => this.#origins.get(message)?.quotes ?? [])) this.quoted.add(name);
  }
}

function fillIn(draft: EventOf<"message">, results: readonly CallResult[]): Message {
  const { text, inserts = [] } = draft;
  const pieces = inserts.map(({ at }, index) => {
    const output = results[index]?.output.replace(/\n?\[Exit code 0\]$/, "");
    return `${text.slice(inserts[index - 1]?.at ?? 0, at)}${output}`;
  });
  const attachments = [draft, ...results].flatMap((each) => each.attachments ?? []);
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
