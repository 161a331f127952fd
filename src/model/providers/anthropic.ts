import { createAnthropic } from "@ai-sdk/anthropic";
import { wrapLanguageModel } from "ai";
import { boundedFetch } from "../bounded-fetch.ts";
import type { Connection } from "../connection.ts";
import { claudeVersion } from "../family.ts";
import { addressSetting, ModelSetupError, setting } from "../settings.ts";
import { budgetWithinLimit, cacheMarks, replyLimit, thinkingFor } from "./claude.ts";
import { toolHistoryAsText } from "./tool-history.ts";

/** Anthropic's Messages API. */
export function connect(name: string, env: NodeJS.ProcessEnv, like: string): Connection {
  const apiKey = setting(env, "ANTHROPIC_API_KEY");
  if (!apiKey) throw new ModelSetupError(`Set ANTHROPIC_API_KEY to use anthropic/${name}.`);
  const address = addressSetting(env, "ANTHROPIC_BASE_URL") ?? "https://api.anthropic.com";
  // Anthropic's own clients take this variable without the version, and others take it with.
  const baseURL = address.replace(/(\/v1)?\/?$/, "/v1");
  const version = claudeVersion(like);
  return {
    model: wrapLanguageModel({
      model: createAnthropic({ apiKey, baseURL, fetch: boundedFetch })(name),
      middleware: [
        toolHistoryAsText,
        budgetWithinLimit("anthropic", "thinking"),
        cacheMarks({ anthropic: { cacheControl: { type: "ephemeral" } } }),
      ],
    }),
    seller: { providerId: "anthropic" },
    maxOutput: replyLimit(version),
    access: "ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL",
    optionsKey: "anthropic",
    effort: (variant) => thinkingFor(version, variant),
  };
}
