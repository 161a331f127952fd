import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { wrapLanguageModel } from "ai";
import type { Connection, Target } from "../connection.ts";
import { claudeVersion } from "../family.ts";
import { cacheMarks, claudeLimit, defaultThinking } from "./claude.ts";
import { oneSystemMessage } from "./system-message.ts";

/** OpenRouter's Chat Completions, which carry each maker's signed reasoning. */
export function connect({ name, like, apiKey, baseURL, fetch }: Target): Connection {
  const claude = claudeVersion(like);
  const marks = cacheMarks({ openrouter: { cacheControl: { type: "ephemeral" } } });
  return {
    model: wrapLanguageModel({
      model: createOpenRouter({ apiKey, baseURL, fetch, compatibility: "strict" }).chat(name),
      middleware: claude > 0 ? marks : oneSystemMessage,
    }),
    seller: { providerId: "openrouter" },
    // A limit keeps a request from the hosts whose own is lower. Claude's hosts all have the same.
    maxOutput: claude > 0 ? claudeLimit(like) : undefined,
    optionsKey: "openrouter",
    defaults: defaultThinking(claude) && { reasoning: { enabled: true } },
    effort: (effort) => ({ reasoning: { effort } }),
  };
}
