import type { Prompt } from "../model/model.ts";
import type { EventOf, Outcome } from "../session/events.ts";
import type { Message } from "../session/messages.ts";
import { attachmentsOf, CHARS_PER_TOKEN, cut, estimateTokens, pruned, tokensIn } from "../session/shorten.ts";
import type { Agent } from "./agent.ts";
import { summarise } from "./summarise.ts";
import { roomIn, sizeOf, usableWindow } from "./window.ts";

/** How often the history may be shortened with no step in between. */
const ATTEMPTS = 8;
/** After a refusal, the share of the refused history that is taken to fit. */
const SHARE_AFTER_REFUSAL = 0.75;
const MOST_PROTECTED_TOKENS = 40_000;
/** Pruning breaks the provider's prompt cache, so it must leave this much free, or a fifth of a small window. */
const WORTH_PRUNING_TOKENS = 20_000;
const SHORTEST_CUT_CHARS = 400;
const TAIL_TOKENS = { least: 2_000, most: 15_000 };
const SUMMARY_TOKENS = { least: 200, most: 6_000 };

const TOO_LARGE = "The conversation does not fit the model's context window";
const ADVICE = "Shorten the request or the instructions, or use a model with a larger window.";

/** Whether the prompt is likely to overflow. The time it takes does not depend on the history's length. */
export function isCrowded(agent: Agent, prompt: Prompt): boolean {
  const { config, model, run } = agent;
  if (!config.compaction.auto) return false;
  const size = sizeOf(agent, prompt);
  if (!run.windows.has(model.id) && model.surelyFits(size)) return false;
  return size > usableWindow(agent, model);
}

/**
 * Shortens the history by the mildest means that helps, or resolves to the reason why the run must fail.
 * Each means is one journal entry, so a crash leaves the history as it was before or after.
 */
export async function compact(
  agent: Agent,
  prompt: Prompt,
  cause: "estimate" | "overflow",
): Promise<string | undefined> {
  const { config, conversation, model } = agent;
  const { history } = conversation;
  if (!config.compaction.auto) return `${TOO_LARGE}, and \`compaction.auto\` is off. Turn it on, or start afresh.`;
  if (history.shortenings >= ATTEMPTS) return `${TOO_LARGE}, even after ${ATTEMPTS} attempts to shorten it. ${ADVICE}`;

  if (cause === "overflow") {
    // Attachments meet limits in bytes and in number, which say nothing about the window.
    if (history.messages.some((message) => attachmentsOf(message).length > 0)) {
      await conversation.record({ type: "history.stripped" });
      return undefined;
    }
    const tokens = Math.floor(sizeOf(agent, prompt, history.estimate * SHARE_AFTER_REFUSAL));
    await conversation.record({ type: "window.learned", model: model.id, tokens });
  }

  const room = roomIn(agent, prompt);
  const event = cutting(history.messages, room) ?? (config.compaction.prune && pruning(history.messages, room));
  if (!event) return replaceWithSummary(agent, room);
  await conversation.record(event);
  return undefined;
}

/** Replaces the whole history with a summary, because someone asked for that. */
export async function compactWhole(agent: Agent): Promise<Outcome> {
  const { conversation, run } = agent;
  const { history } = conversation;
  if (history.hasUnsummarised) {
    const result = await summarise(agent, history.messages, SUMMARY_TOKENS.most);
    if (result.kind === "failed") return result;
    if (result.kind === "out-of-budget") return { kind: "failed", reason: "The budget ran out before the summary." };
    const before = history.messages.length;
    await conversation.record({ type: "history.summarised", before, kept: [], summary: result.summary });
  }
  const done = run.all("history.summarised").length > 0;
  const summary = done
    ? "I have summarised our conversation, as the operator asked."
    : "There was nothing to summarise.";
  return { kind: "finished", summary };
}

/** Results that the model has yet to read may take two fifths of the room, so that a summary can leave them be. */
function cutting(messages: readonly Message[], room: number): EventOf<"history.cut"> | undefined {
  const from = messages.findLastIndex(({ role }) => role === "assistant") + 1;
  const results = messages.slice(from).filter(({ role }) => role === "tool");
  const sizes = results.map((result) => estimateTokens([result])).sort((a, b) => a - b);
  let left = room * 0.4;
  for (const [index, size] of sizes.entries()) {
    const share = left / (sizes.length - index);
    if (size > share) {
      const chars = Math.max(SHORTEST_CUT_CHARS, Math.floor(share) * CHARS_PER_TOKEN);
      const shrinks = results.some((result) => cut(result, chars) !== result);
      return shrinks ? { type: "history.cut", from, chars } : undefined;
    }
    left -= size;
  }
  return undefined;
}

function pruning(messages: readonly Message[], room: number): EventOf<"history.pruned"> | undefined {
  const before = Math.min(tailStart(messages, Math.min(MOST_PROTECTED_TOKENS, room / 3)), newestStep(messages));
  const older = messages.slice(0, before);
  const freed = estimateTokens(older) - estimateTokens(older.map(pruned));
  const free = room - estimateTokens(messages) + freed;
  const worthwhile = freed > 0 && free >= Math.min(WORTH_PRUNING_TOKENS, room / 5);
  return worthwhile ? { type: "history.pruned", before, freed } : undefined;
}

async function replaceWithSummary(agent: Agent, room: number): Promise<string | undefined> {
  const { history } = agent.conversation;
  const { messages } = history;
  const requests = requestsIn(agent);
  const free = room - requests.reduce((sum, { least }) => sum + least, tokensIn(history.todos ?? ""));
  if (free < SUMMARY_TOKENS.least) {
    const reserve = agent.config.compaction.reserved ? " Or lower `compaction.reserved`." : "";
    return `${TOO_LARGE}: the instructions and the request alone fill it. ${ADVICE}${reserve}`;
  }

  const before = chooseTail(agent, free);
  let spare = free / 6;
  const kept = requests
    .filter(({ index }) => index < before)
    .map(({ index, least, most }) => {
      const whole = most - least <= spare;
      if (whole) spare -= most - least;
      return { index, whole };
    });

  const tokens = Math.min(Math.max(free / 5, SUMMARY_TOKENS.least), SUMMARY_TOKENS.most);
  const result = await summarise(agent, messages.slice(0, before), tokens);
  if (result.kind === "failed") return `${TOO_LARGE}, and it could not be summarised. ${result.reason}`;
  // The loop is about to find the budget spent.
  if (result.kind === "out-of-budget") return undefined;

  const event = { type: "history.summarised", before, kept, summary: result.summary } as const;
  if (estimateTokens(history.summarised(event)) >= history.estimate) {
    return `${TOO_LARGE}, and a summary did not make it shorter. ${ADVICE}`;
  }
  await agent.conversation.record(event);
  const stops = (await agent.hooks?.goesOnAfterSummary()) === false;
  return stops ? "A plugin stopped the run after its history was summarised. Ask again to go on." : undefined;
}

/** This run's requests, each with the size of its wording alone and of its whole message. */
function requestsIn({ conversation: { history }, run }: Agent): { index: number; least: number; most: number }[] {
  const current = new Set(run.all("message"));
  return history.messages.flatMap((message, index) => {
    const origin = history.originOf(message);
    if (!origin || origin.synthetic || !current.has(origin)) return [];
    const most = estimateTokens([message]);
    return [{ index, least: Math.min(most, estimateTokens([history.wordingOf(message)])), most }];
  });
}

/** Where the messages that stay as they are begin. */
function chooseTail({ config, conversation: { history } }: Agent, free: number): number {
  const { messages } = history;
  const { preserveRecentTokens, tailTurns } = config.compaction;
  if (tailTurns === 0) return messages.length;
  const usual = Math.min(Math.max(free / 4, TAIL_TOKENS.least), TAIL_TOKENS.most);
  const byBudget = tailStart(messages, Math.min(preserveRecentTokens ?? usual, free / 2));
  // A model that is denied its newest results asks for them again.
  const newest = newestStep(messages);
  const start = estimateTokens(messages.slice(newest)) <= free / 2 ? Math.min(byBudget, newest) : byBudget;

  const turns = messages.flatMap((message, index) => {
    const origin = history.originOf(message);
    return origin && !origin.synthetic ? [index] : [];
  });
  const byTurns = tailTurns === undefined ? 0 : (turns.at(-tailTurns) ?? 0);
  const afterRecap = history.recap ? messages.indexOf(history.recap.message) + 1 : 0;
  return Math.max(start, byTurns, afterRecap);
}

/** The start of the longest ending that is within `tokens` and parts no result from its call. */
function tailStart(messages: readonly Message[], tokens: number): number {
  let left = tokens;
  let start = messages.length;
  for (let index = messages.length - 1; index >= 0; index--) {
    left -= estimateTokens(messages.slice(index, index + 1));
    if (left < 0) break;
    if (messages[index]?.role !== "tool") start = index;
  }
  return start;
}

function newestStep(messages: readonly Message[]): number {
  const index = messages.findLastIndex(({ role }) => role === "assistant");
  return index < 0 ? messages.length : index;
}
