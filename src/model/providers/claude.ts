import type { JSONObject, LanguageModelV3Middleware, SharedV3ProviderOptions } from "@ai-sdk/provider";

const BUDGETS = new Map([
  ["low", 4_000],
  ["medium", 8_000],
  ["high", 16_000],
  ["max", 31_999],
]);
const EFFORTS = new Set(["low", "medium", "high", "xhigh", "max"]);
const SMALLEST_BUDGET = 1024;

/** A limit above the model's own is refused. */
export function replyLimit(version: number): number {
  if (version >= 3.7) return 32_000;
  return version >= 3.5 ? 8192 : 4096;
}

/** From 4.6 on, Claude takes an effort and decides how long to think. From 3.7 until then, it takes a budget. */
export function thinkingFor(version: number, variant: string): { thinking: JSONObject; effort?: string } | undefined {
  if (version >= 4.6) return EFFORTS.has(variant) ? { thinking: { type: "adaptive" }, effort: variant } : undefined;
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
export function cacheMarks(mark: SharedV3ProviderOptions): LanguageModelV3Middleware {
  return {
    specificationVersion: "v3",
    async transformParams({ params }) {
      const prompt = [...params.prompt];
      const lastSystem = prompt.findIndex(({ role }) => role !== "system") - 1;
      const previousEnd = prompt.findLastIndex(({ role }) => role === "assistant") - 1;
      for (const index of [0, lastSystem, previousEnd, prompt.length - 1]) {
        const message = prompt[index];
        if (message) prompt[index] = { ...message, providerOptions: mark };
      }
      return { ...params, prompt };
    },
  };
}
