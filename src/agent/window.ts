import type { Model, Prompt } from "../model/model.ts";
import { fixedTokens } from "../session/shorten.ts";
import type { Agent } from "./agent.ts";

/**
 * The prompt's size in the provider's tokens, were its messages to come to `estimate`.
 * It starts from the provider's last count: what came since is added, and what has gone is taken off in proportion.
 */
export function sizeOf({ conversation }: Agent, prompt: Prompt, estimate = conversation.history.estimate): number {
  const { measured } = conversation.history;
  if (measured && estimate >= measured.estimate) return measured.tokens + estimate - measured.estimate;
  const fixed = fixedTokens(prompt);
  return (fixed + estimate) * (measured ? measured.tokens / (fixed + measured.estimate) : 1);
}

/** The inverse of `sizeOf`: the estimate at which the messages fill the usable window. */
export function roomIn(agent: Agent, prompt: Prompt): number {
  const { measured } = agent.conversation.history;
  const usable = usableWindow(agent, agent.model);
  if (measured && usable >= measured.tokens) return measured.estimate + usable - measured.tokens;
  const fixed = fixedTokens(prompt);
  return usable * (measured ? (fixed + measured.estimate) / measured.tokens : 1) - fixed;
}

/** The tokens that a prompt may take. Infinite while neither the price list nor a refusal has said. */
export function usableWindow({ config, run, model: own }: Agent, model: Model): number {
  const learned = run.windows.get(model.id) ?? Number.POSITIVE_INFINITY;
  const { contextWindow } = model;
  if (!contextWindow) return learned;
  // `compaction.reserved` was chosen for the working model, and could leave a smaller summariser nothing.
  const chosen = model.id === own.id ? config.compaction.reserved : undefined;
  const reserved = chosen ?? Math.min(model.maxOutput, contextWindow / 2);
  return Math.min(learned, contextWindow - reserved);
}
