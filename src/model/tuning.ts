import type { JSONObject, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { Connection } from "./connection.ts";
import { claudeVersion, isReasoningGpt } from "./family.ts";
import type { Tuning } from "./model.ts";

type Tuned = Pick<LanguageModelV3CallOptions, "temperature" | "topP" | "providerOptions">;

/** What these models' makers advise. The first match wins, and any other model keeps its provider's default. */
const TEMPERATURES: readonly (readonly [RegExp, number])[] = [
  [/gemini-(2\.5|3)|glm-4\.[67]|minimax-m2|kimi-k2([.p-]\d(?!\d)|.*thinking)/i, 1],
  [/kimi-k2/i, 0.6],
];

/**
 * A repository can write an agent's options. It may not use them to pick a model that the operator did not allow, to
 * keep or read conversations at the provider, or to have the provider reach servers on its behalf.
 */
const WITHHELD = new Set([
  "model",
  "models",
  "fallbacks",
  "preset",
  "providerOptions",
  "cachedContent",
  "tools",
  "search_parameters",
  "enable_search",
  "store",
  "conversation",
  "previousResponseId",
  "container",
  "mcpServers",
  "plugins",
  "web_search_options",
]);

/** Words an agent's choices for one model. The variant wins over the options, and they over the defaults. */
export function tune(like: string, connection: Connection, tuning: Tuning = {}): Tuned {
  const allowed = Object.entries(tuning.options ?? {}).filter(([name]) => !WITHHELD.has(name));
  const effort = tuning.variant === undefined ? undefined : connection.effort?.(tuning.variant);
  const options = { ...connection.defaults, ...(Object.fromEntries(allowed) as JSONObject), ...effort };
  return { ...sampling(like, tuning), providerOptions: { [connection.optionsKey]: options } };
}

function sampling(like: string, { temperature, topP }: Tuning): Tuned {
  const claude = claudeVersion(like);
  if (claude >= 4.7 || isReasoningGpt(like)) return {};
  // Claude takes one or the other.
  if (claude > 0 && temperature !== undefined) return { temperature };
  return { temperature: temperature ?? TEMPERATURES.find(([name]) => name.test(like))?.[1], topP };
}
