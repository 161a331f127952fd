import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import type { Client } from "../../client/index.ts";
import type { Ask } from "../../session/ask.ts";
import { verdictOf } from "../../session/verdict.ts";
import { EXIT, exitCodeOf, UsageError } from "../exit.ts";
import { explainRemote, openRemote, type Remote } from "../remote.ts";
import { interruption } from "../signals.ts";
import { endWithReader, printable } from "../terminal.ts";
import { HELP, readOrder, sendOrder } from "./input.ts";
import { AttachedView } from "./view.ts";

/** Nobody has read an ask that appeared less than this before they pressed Enter. */
const UNREAD_MS = 500;
const POLL_MS = 200;

interface Attachment {
  readonly client: Client;
  readonly session: string;
  readonly view: AttachedView;
  /** The asks that we have answered, which the journal may not show yet. */
  readonly answered: Set<string>;
  readonly signal: AbortSignal;
}

/** `countersign attach`. The session goes to standard output, and what concerns the connection to standard error. */
export async function attach(
  session: string | undefined,
  { server }: { server?: string },
  env: NodeJS.ProcessEnv,
): Promise<number> {
  const remote = openRemote(session, server, env);
  endWithReader();
  const done = remote.session ? follow(remote, remote.session) : list(remote);
  return done.catch((error: unknown) => explainRemote(remote, error));
}

async function list({ client }: Remote): Promise<number> {
  const { sessions, next } = await client.sessions({ limit: 20 });
  for (const { id, createdAt, repository, threads } of sessions) {
    console.log(printable(`${id}  ${createdAt.slice(0, 10)}  ${[repository, ...threads].join(" #")}`));
  }
  if (sessions.length === 0) console.error("The server has no sessions yet.");
  else console.error(`${next ? "These are the newest. " : ""}Add an id to attach to that session.`);
  return EXIT.finished;
}

async function follow({ client }: Remote, session: string): Promise<number> {
  const { position, repository, threads } = await client.session(session);
  const hint = process.stdin.isTTY ? " /help lists what you can type. Ctrl-C leaves the run going." : "";
  console.error(printable(`Attached to ${[repository, ...threads].join(" #")}.${hint}`));

  const over = new AbortController();
  const signal = AbortSignal.any([interruption(), over.signal]);
  const view = new AttachedView(position, process.stdout);
  const attachment = { client, session, view, answered: new Set<string>(), signal };
  try {
    return await Promise.race([watch(attachment), process.stdin.isTTY ? converse(attachment) : recite(attachment)]);
  } catch (error) {
    if (signal.aborted) return leftEarly();
    throw error;
  } finally {
    over.abort();
  }
}

/** A script must not take an interruption for a finished run. */
function leftEarly(): number {
  return process.stdin.isTTY ? EXIT.finished : EXIT.failed;
}

async function watch({ client, session, view, signal }: Attachment): Promise<number> {
  let lostAt: number | undefined;
  const onRetry = (): void => {
    if (lostAt !== view.position) console.error("The connection is lost. Trying again; nothing will be missed.");
    lostAt = view.position;
  };
  const entries = client.events(session, { signal, onRetry, onDelta: (delta) => view.stream(delta) });
  for await (const entry of entries) view.add(entry);
  return leftEarly();
}

/** On a terminal each line is acted on at once, and a mistake costs only that line. */
async function converse(attachment: Attachment): Promise<number> {
  const { view, signal } = attachment;
  // Without an output the terminal does the echoing, and Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, signal });
  let turn = Promise.resolve();
  lines.on("line", (line) => {
    const typedAt = performance.now();
    turn = turn
      .then(async () => {
        if (line.trim() && !signal.aborted && (await obey(attachment, line, typedAt)) === "quit") lines.close();
      })
      .catch((error: Error) => view.say(error.message));
  });
  await new Promise((resolve) => lines.once("close", resolve));
  await turn;
  return EXIT.finished;
}

/** Piped lines wait their turn: each is acted on once the session needs a person, and a mistake ends it all. */
async function recite(attachment: Attachment): Promise<number> {
  const { view, signal } = attachment;
  for await (const line of createInterface({ input: process.stdin, signal })) {
    if (line.trim() === "") continue;
    if (!/^\/(agent\s+)?stop$/i.test(line.trim())) await untilAtRest(attachment);
    if ((await obey(attachment, line)) === "quit") return EXIT.finished;
  }
  await untilAtRest(attachment);
  if (view.asks.length > 0) return EXIT.parked;
  return view.run?.closed ? exitCodeOf(verdictOf(view.run).status) : EXIT.finished;
}

async function obey(attachment: Attachment, line: string, typedAt = Number.POSITIVE_INFINITY): Promise<"quit" | "on"> {
  const { client, session, view, answered } = attachment;
  const order = await readOrder(line, waiting(attachment));
  if (order.kind === "quit") return "quit";
  if (order.kind === "help") {
    view.say(HELP);
    return "on";
  }
  if (order.kind === "answer" && typedAt - (view.shownAt.get(order.ask) ?? typedAt) < UNREAD_MS) {
    throw new UsageError(`Ask ${order.ask} appeared as you typed, so nothing was sent. Read it, and answer again.`);
  }
  await sendOrder(client, session, order);
  if (order.kind === "answer") answered.add(order.ask);
  const [ask] = waiting(attachment);
  if (order.kind === "prompt" && ask) view.say(`Sent as a prompt. Ask ${ask.id} still waits for its answer.`);
  if (order.kind === "abort") for (const { id } of view.asks) answered.add(id);
  return "on";
}

function waiting({ view, answered }: Attachment): Ask[] {
  return view.caughtUp ? view.asks.filter(({ id }) => !answered.has(id)) : [];
}

/** Until an ask waits, or nothing is under way. Only the server knows of a request that no worker has taken up yet. */
async function untilAtRest(attachment: Attachment): Promise<void> {
  const { client, session, view, signal } = attachment;
  while (waiting(attachment).length === 0) {
    signal.throwIfAborted();
    if (view.caughtUp && (!view.run || view.run.closed || view.asks.length > 0)) {
      // Whether a failure is for good is for the event stream to find out.
      const now = await client.session(session).catch(() => undefined);
      const still = now?.queued === 0 && now.position === view.position;
      if (still && now.status !== "working") return;
    }
    await setTimeout(POLL_MS, undefined, { signal });
  }
}
