import type { Accepted, Answer, Client } from "../../client/index.ts";
import type { Ask } from "../../session/ask.ts";
import { chooseAsk, parseAnswer, SHORT } from "../asks.ts";
import { UsageError } from "../exit.ts";

export const HELP = `Any text is a prompt, or the answer to a question that waits.
  approve [id], always [id], deny [id][: reason]   answer an ask
  /plan TASK     ask for a plan first
  /stop          stop the run
  /compact       summarise the conversation
  /undo, /redo   revert the latest commit, or bring it back
  /quit          leave; the run goes on`;

const CONTROLS = { stop: "abort", compact: "compact", undo: "revert", redo: "unrevert" } as const;

/** What a line of input means. */
export type Order =
  | { readonly kind: "prompt"; readonly text: string; readonly intent: "task" | "plan" }
  | { readonly kind: "answer"; readonly ask: string; readonly answer: Answer }
  | { readonly kind: (typeof CONTROLS)[keyof typeof CONTROLS] }
  | { readonly kind: "help" }
  | { readonly kind: "quit" };

/** `asks` are those that wait. A verdict is never taken for a prompt, and never kept for a later ask. */
export async function readOrder(line: string, asks: readonly Ask[]): Promise<Order> {
  const text = line.trim();
  const [, name = "", rest] = /^\/(?:agent\s+)?([a-z]+)(?:\s+(.+))?$/is.exec(text) ?? [];
  const word = name.toLowerCase();
  if (word === "plan" && rest) return { kind: "prompt", intent: "plan", text: rest };

  const questions = asks.filter(({ kind }) => kind === "question");
  const short = asks.length > 0 && questions.length === 0 ? SHORT.get(text.toLowerCase()) : undefined;
  const given = await parseAnswer(short ?? text.replace(/^\/(?!agent\s)/i, ""), false);
  if (given) {
    if (asks.length === 0) throw new UsageError("No ask is waiting, so nothing was sent.");
    const { verdict, text: reason } = given.answer;
    const answer = (verdict === "deny" ? { verdict, text: reason } : { verdict }) as Answer;
    return { kind: "answer", ask: chooseAsk(asks, given.ask), answer };
  }

  if (word && !rest) {
    if (word === "help" || word === "quit") return { kind: word };
    if (Object.hasOwn(CONTROLS, word)) return { kind: CONTROLS[word as keyof typeof CONTROLS] };
    throw new UsageError(word === "plan" ? "Say what to plan: /plan TASK." : `There is no ${text}. /help lists all.`);
  }

  const words = text.replace(/^\/agent\s+/i, "");
  const [question] = questions;
  if (question) return { kind: "answer", ask: question.id, answer: { verdict: "reply", text: words } };
  return { kind: "prompt", intent: "task", text: words };
}

export function sendOrder(
  client: Client,
  session: string,
  order: Exclude<Order, { kind: "help" | "quit" }>,
): Promise<Accepted> {
  if (order.kind === "prompt") return client.prompt(session, { text: order.text, intent: order.intent });
  if (order.kind === "answer") return client.answer(session, order.ask, order.answer);
  return client[order.kind](session);
}
