import type { JSONObject, LanguageModelV3Middleware, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { atMaker, newestRelative, replyLimit } from "../catalogue.ts";
import { claudeVersion } from "../family.ts";

const BUDGETS = new Map([
  ["low", 4_000],
  ["medium", 8_000],
  ["high", 16_000],
  ["max", 31_999],
]);
const EFFORTS = new Set(["low", "medium", "high", "xhigh", "max"]);
const SMALLEST_BUDGET = 1024;

/** From 4.7 on, what Claude thinks and what it says between calls come back empty unless they are asked for. */
const ADAPTIVE = { type: "adaptive", display: "summarized" };

/** A limit above the model's own is refused. A name with no version may be an alias of an older model. */
export function claudeLimit(like: string): number {
  const version = claudeVersion(like);
  const listed = Number.isFinite(version) ? (atMaker(like) ?? newestRelative(like)) : undefined;
  if (listed) return replyLimit(listed);
  if (version >= 3.7) return 32_000;
  return version >= 3.5 ? 8192 : 4096;
}

/** Thinking is on where the model decides how much of it a step needs. */
export function defaultThinking(version: number): JSONObject | undefined {
  return version >= 4.6 && Number.isFinite(version) ? ADAPTIVE : undefined;
}

/** From 4.6 on, Claude takes an effort and decides how long to think. From 3.7 until then, it takes a budget. */
export function thinkingFor(version: number, variant: string): { thinking: JSONObject; effort?: string } | undefined {
  if (version >= 4.6) return EFFORTS.has(variant) ? { thinking: ADAPTIVE, effort: variant } : undefined;
  const budgetTokens = BUDGETS.get(variant);
  return version >= 3.7 && budgetTokens ? { thinking: { type: "enabled", budgetTokens } } : undefined;
}

/** The packages add the budget to the limit on a reply, which would then outgrow the room that is kept for it. */
export function budgetWithinLimit(provider: string, option: string): LanguageModelV3Middleware {
  return {
    specificationVersion: "v3",
    async transformParams({ params }) {
      const { [option]: thinking, ...others } = params.providerOptions?.[provider] ?? {};
      const { type, budgetTokens: wanted } = Object(thinking);
      const limit = params.maxOutputTokens;
      if (type !== "enabled" || typeof wanted !== "number" || limit === undefined) return params;
      const budgetTokens = Math.min(wanted, limit - 1);
      if (budgetTokens < SMALLEST_BUDGET) return { ...params, providerOptions: { [provider]: others } };
      const options = { ...others, [option]: { ...Object(thinking), budgetTokens } };
      return { ...params, maxOutputTokens: limit - budgetTokens, providerOptions: { [provider]: options } };
    },
  };
}

/**
 * Four marks are allowed. Two go to the ends of the system text and one to the newest message. The last goes where
 * the previous request ended, since Claude looks back only 20 blocks from a mark and one step can add more.
 */
export function placesToMark(messages: readonly { readonly role: string }[]): number[] {
  const lastSystem = messages.findIndex(({ role }) => role !== "system") - 1;
  const previousEnd = messages.findLastIndex(({ role }) => role === "assistant") - 1;
  return [0, lastSystem, previousEnd, messages.length - 1];
}

export function cacheMarks(mark: SharedV3ProviderOptions): LanguageModelV3Middleware {
  return {
    specificationVersion: "v3",
    async transformParams({ params }) {
      const prompt = [...params.prompt];
      for (const index of placesToMark(prompt)) {
        const message = prompt[index];
        if (message) prompt[index] = { ...message, providerOptions: mark };
      }
      return { ...params, prompt };
    },
  };
}
