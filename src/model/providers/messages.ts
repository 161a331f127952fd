import type { LanguageModelV3 } from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import { listedLimit } from "../catalogue.ts";
import type { Connection, Target } from "../connection.ts";
import { claudeVersion } from "../family.ts";
import { budgetWithinLimit, cacheMarks, claudeLimit, defaultThinking, thinkingFor } from "./claude.ts";
import { toolHistoryAsText } from "./tool-history.ts";

/** This API demands a limit, and a server refuses one that does not fit its window. */
const UNKNOWN_MODEL_LIMIT = 8192;

/** The Messages API, wherever it is served. */
export function overMessages(model: LanguageModelV3, { provider, like }: Target, providerId: string): Connection {
  const version = claudeVersion(like);
  const thinking = defaultThinking(version);
  return {
    model: wrapLanguageModel({
      model,
      middleware: [
        toolHistoryAsText,
        budgetWithinLimit("anthropic", "thinking"),
        cacheMarks({ anthropic: { cacheControl: { type: "ephemeral" } } }),
      ],
    }),
    seller: { providerId },
    maxOutput: listedLimit(provider.id, like) ?? (version > 0 ? claudeLimit(like) : UNKNOWN_MODEL_LIMIT),
    optionsKey: "anthropic",
    defaults: thinking && { thinking },
    effort: (variant) => thinkingFor(version, variant),
  };
}
