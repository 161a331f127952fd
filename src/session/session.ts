import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { type ConversationEvent, type Entry, type EventOf, JOURNAL_VERSION, type SessionEvent } from "./events.ts";
import type { History } from "./history.ts";
import type { Journal } from "./journal.ts";
import type { Delta } from "./messages.ts";
import type { Run } from "./run.ts";
import { SessionView } from "./view.ts";

/** One agent's part of a session. */
export interface Conversation {
  readonly child?: string;
  readonly history: History;
  record(...events: ConversationEvent[]): Promise<void>;
  /** Tells the model something on the runtime's own behalf. */
  remark(text: string): Promise<void>;
  stream(delta: Delta): void;
}

/** A session in the hands of its one writer. Its views change only once the journal has the entry. */
export class Session extends SessionView {
  readonly journal: Journal;
  /** The whole journal. */
  readonly entries: Entry[];
  readonly updates = new EventEmitter<{ entry: [Entry]; delta: [delta: Delta, child?: string] }>();
  #appending: Promise<void> = Promise.resolve();

  static async open(journal: Journal): Promise<Session> {
    return new Session(journal, await journal.read());
  }

  private constructor(journal: Journal, entries: readonly Entry[]) {
    super(entries);
    this.journal = journal;
    this.entries = [...entries];
  }

  /** Stores all of the events or none. After one failure the journal's end is unknown, so every later call fails. */
  record(...events: SessionEvent[]): Promise<void> {
    this.#appending = this.#appending.then(async () => {
      const at = new Date().toISOString();
      const entries = events.map(
        (event, index): Entry => ({ v: JOURNAL_VERSION, position: this.position + 1 + index, at, ...event }),
      );
      if (entries.length > 0) await this.journal.append(entries);
      this.entries.push(...entries);
      for (const entry of entries) this.apply(entry);
      for (const entry of entries) this.updates.emit("entry", entry);
    });
    return this.#appending;
  }

  /** The primary agent's conversation, or a subagent's. */
  conversation(child?: string): Conversation {
    const record: Conversation["record"] = (...events) => this.record(...events.map((event) => ({ ...event, child })));
    return {
      child,
      history: this.historyOf(child),
      record,
      remark: (text) => record({ type: "message", text, synthetic: true }),
      stream: (delta) => this.updates.emit("delta", delta, child),
    };
  }

  conversations(): Conversation[] {
    return [undefined, ...this.children.keys()].map((child) => this.conversation(child));
  }

  async startRun(details: Pick<EventOf<"run.started">, "request" | "inherits" | "withheld">): Promise<Run> {
    const time = new Date().toISOString().replaceAll(/[-:]/g, "").slice(0, 15).replace("T", "-");
    await this.record({ type: "run.started", run: `${time}-${randomBytes(3).toString("hex")}`, ...details });
    return this.run as Run;
  }
}
