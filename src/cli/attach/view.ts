import { EventEmitter } from "node:events";
import type { Ask } from "../../session/ask.ts";
import type { Entry } from "../../session/events.ts";
import { textOf } from "../../session/history.ts";
import type { Delta } from "../../session/messages.ts";
import type { Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import type { Session } from "../../session/session.ts";
import { describeVerdict, finalVerdict, verdictOf } from "../../session/verdict.ts";
import { SessionView } from "../../session/view.ts";
import { describeAsk } from "../ask-text.ts";
import { describeEntry, showProgress, totalsOf } from "../progress.ts";

/** A server's session as a terminal shows it: the newest run so far, and from then on everything as it happens. */
export class AttachedView extends SessionView {
  readonly updates: Session["updates"] = new EventEmitter();
  /** When each ask appeared, by `performance.now()`. */
  readonly shownAt = new Map<string, number>();
  /** Writes a line of our own. */
  readonly say: (line: string) => void;
  /** The journal's length at the time of attaching. */
  readonly #known: number;
  /** What has been shown of the step under way. */
  #streamed = "";

  constructor(known: number, out: NodeJS.WritableStream) {
    super([]);
    this.#known = known;
    this.say = showProgress(this, out, (entry) => this.#describe(entry));
  }

  get caughtUp(): boolean {
    return this.position >= this.#known;
  }

  get asks(): Ask[] {
    return this.run && !this.run.closed ? this.run.pendingAsks.map(({ ask }) => ask) : [];
  }

  add(entry: Entry): void {
    this.apply(entry);
    if (!this.caughtUp) return;
    for (const each of entry.position === this.#known ? (this.run?.entries ?? []) : [entry]) this.#show(each);
    for (const ask of this.asks.filter(({ id }) => !this.shownAt.has(id))) {
      this.say(`${describeAsk(ask)}\n${howToAnswer(ask)}`);
      this.shownAt.set(ask.id, performance.now());
    }
  }

  stream(delta: Delta & { readonly child?: string }): void {
    if (!this.caughtUp || delta.child || delta.type !== "text") return;
    this.#streamed += delta.text;
    this.updates.emit("delta", delta);
  }

  /** Deltas are not replayed and may be dropped, so a step's entry supplies the words that they left out. */
  #show(entry: Entry): void {
    if (entry.type === "step" && !entry.child) {
      const text = entry.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
      const rest = text.startsWith(this.#streamed) ? text.slice(this.#streamed.length) : `\n${text}`;
      this.updates.emit("delta", { type: "text", text: rest });
    }
    const over = (entry.type === "step" || entry.type === "step.failed") && !entry.child;
    if (over || entry.type === "run.prepared") this.#streamed = "";
    this.updates.emit("entry", entry);
  }

  #describe(entry: Entry): string | undefined {
    switch (entry.type) {
      case "run.started":
        return entry.request && describeRequest(entry.request);
      case "message":
        return entry.request && entry.request.key !== this.run?.requests[0]?.key
          ? describeRequest(entry.request)
          : undefined;
      case "ask.answered":
        return `Ask ${entry.ask}: ${entry.verdict}${entry.by ? ` (${entry.by})` : ""}`;
      case "commit.pushed":
        return `Pushed ${entry.commit.slice(0, 7)} to ${entry.branch}`;
      case "pull.opened":
        return `Opened ${entry.url}`;
      case "review.posted":
        return `${entry.title}: ${entry.url}`;
      case "patch.kept":
        return `The changes are kept as a patch. ${entry.reason}`;
      case "reversal.done":
        return entry.action === "undo" ? "Undone." : "Redone.";
      case "review.dropped":
        return entry.reason;
      case "run.setback":
        return `Interrupted, to be taken up again: ${entry.error}`;
      case "run.ended":
        return this.run && unshownReport(this.run);
      case "run.closed":
        return this.run && describeClose(this.run);
      default:
        return describeEntry(entry);
    }
  }
}

/** One in plain text has been shown as it streamed. */
function unshownReport(run: Run): string | undefined {
  const { report } = finalVerdict(run);
  return report === textOf(run.lastStep(undefined)?.parts ?? []) ? undefined : report;
}

function describeClose(run: Run): string {
  const transcript = run.closed?.transcript ? ` Transcript: ${run.closed.transcript}` : "";
  return `${describeVerdict(verdictOf(run))}\n${totalsOf(run)}.${transcript}`;
}

function describeRequest({ author, intent, text }: Request): string {
  const said = `${author.login}${intent === "task" ? "" : ` (${intent})`}: ${text}`;
  return `\n${said.trimEnd().replaceAll(/^/gm, "> ")}`;
}

function howToAnswer({ kind, items }: Ask): string {
  if (kind === "question") return "Type your answer, or deny.";
  return `Type approve${items.some(({ always }) => always) ? ", always" : ""} or deny[: reason].`;
}
