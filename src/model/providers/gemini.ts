import type { JSONObject, LanguageModelV3 } from "@ai-sdk/provider";
import type { Connection } from "../connection.ts";

const LEVELS = new Map([
  ["minimal", { thinkingLevel: "minimal", thinkingBudget: 512 }],
  ["low", { thinkingLevel: "low", thinkingBudget: 4_000 }],
  ["medium", { thinkingLevel: "medium", thinkingBudget: 8_000 }],
  ["high", { thinkingLevel: "high", thinkingBudget: 16_000 }],
  ["max", { thinkingLevel: "high", thinkingBudget: 24_576 }],
]);

/** Gemini's own API, at Google or on Vertex. Given no limit, a reply may be as long as the model allows. */
export function overGemini(model: LanguageModelV3, like: string, optionsKey: "google" | "vertex"): Connection {
  const thinks = /gemini-(?!1\.|2\.0)/i.test(like);

  /** Gemini 2.5 takes a budget, and later models a level. They refuse the two together. */
  function effort(variant: string): JSONObject | undefined {
    const level = LEVELS.get(variant);
    if (!thinks || !level) return undefined;
    const unit = /gemini-2/i.test(like) ? "thinkingBudget" : "thinkingLevel";
    return { thinkingConfig: { includeThoughts: true, [unit]: level[unit] } };
  }

  return {
    model,
    seller: { providerId: "google" },
    optionsKey,
    defaults: thinks ? { thinkingConfig: { includeThoughts: true } } : undefined,
    effort,
  };
}
