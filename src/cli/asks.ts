import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { type Asker, answer, Parked } from "../agent/ask.ts";
import type { Answer, Ask } from "../session/ask.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { oneAtATime } from "../session/turns.ts";
import { describeAsk } from "./ask-text.ts";
import { UsageError } from "./exit.ts";

export type OnAsk = "prompt" | "deny" | "park";

const BY = "terminal";
/** Long enough for what the terminal has buffered to arrive. */
const TYPED_AHEAD_MS = 50;
/** `a` is not among them: it could mean `approve` as well as `always`. */
export const SHORT = new Map(Object.entries({ y: "approve", yes: "approve", n: "deny", no: "deny" }));

/** Asks on standard error and hears the answer on standard input, one ask at a time, until `stop` aborts. */
export function terminalAsker(session: Session, mode: OnAsk, stop: AbortSignal): Asker {
  let input: Input | undefined;
  const inTurn = oneAtATime();
  return {
    wait: (state, signal) =>
      inTurn(async () => {
        // An `always` may have released it while it waited for its turn.
        if (state.answer) return;
        if (mode === "prompt") input ??= new Input(stop);
        await input?.dropTypedAhead();
        if (mode !== "deny") console.error(describeAsk(state.ask));
        if (mode === "park") throw new Parked();
        const given = input && (await prompt(state.ask, input));
        signal.throwIfAborted();
        const nobody: Answer = { verdict: "deny", text: "Nobody is there to answer." };
        await answer({ session, run: session.run as Run }, state.ask.id, given ?? nobody);
      }),
  };
}

/** The lines of standard input. */
class Input {
  readonly #lines: AsyncIterator<string>;
  #next: Promise<IteratorResult<string>>;

  constructor(signal: AbortSignal) {
    // Without an output the terminal does the echoing, and Ctrl-C stays a signal.
    this.#lines = createInterface({ input: process.stdin, signal })[Symbol.asyncIterator]();
    this.#next = this.#lines.next();
  }

  async read(): Promise<IteratorResult<string>> {
    const line = await this.#next;
    this.#next = this.#lines.next();
    return line;
  }

  /** What a person typed before they saw an ask does not answer it. Piped answers are meant to wait their turn. */
  async dropTypedAhead(): Promise<void> {
    if (!process.stdin.isTTY) return;
    while ((await Promise.race([this.#next, setTimeout(TYPED_AHEAD_MS)]))?.done === false) await this.read();
  }
}

/** Takes the prompt as the answer to a parked run's ask. Resolves to the prompt again when it is no answer. */
export async function answerParked(session: Session, text: string): Promise<string | undefined> {
  const run = session.run as Run;
  const pending = run.pendingAsks.map(({ ask }) => ask);
  const given = await parseAnswer(
    text,
    pending.some(({ kind }) => kind === "question"),
  );
  if (!given) return text;
  await answer({ session, run }, chooseAsk(pending, given.ask), given.answer);
  return undefined;
}

/** The id of the ask that was named, or of the only one. */
export function chooseAsk(asks: readonly Ask[], named: string | undefined): string {
  const [ask, other] = asks.filter(({ id }) => id === (named ?? id));
  if (!ask || other) throw new UsageError(`Add the id of one ask: ${asks.map(({ id }) => id).join(", ")}.`);
  return ask.id;
}

/** Resolves to nothing when the input ends first. */
async function prompt(ask: Ask, input: Input): Promise<Answer | undefined> {
  const question = ask.kind === "question";
  const choices = ask.items.some(({ always }) => always) ? "approve, always or deny" : "approve or deny";
  for (;;) {
    process.stderr.write(question ? "Your answer: " : `${choices}[: reason]? `);
    const { done, value: line } = await input.read();
    if (done) return undefined;
    const given = await parseAnswer(question ? line : (SHORT.get(line.trim().toLowerCase()) ?? line), question);
    if (given && (given.ask ?? ask.id) === ask.id) return given.answer;
  }
}

export async function parseAnswer(
  text: string,
  question: boolean,
): Promise<{ ask?: string; answer: Answer } | undefined> {
  const { isVerdict, parseCommand } = await import("../github/events/command.ts");
  const words = text.trim().replace(/^\/agent\s+/i, "");
  const command = parseCommand(`/agent ${words}`, { slug: "countersign", reply: false });
  if (command.intent !== "ignore" && isVerdict(command.intent)) {
    return { ask: command.ask, answer: { verdict: command.intent, by: BY, text: command.text || undefined } };
  }
  return question && words ? { answer: { verdict: "reply", by: BY, text: words } } : undefined;
}
