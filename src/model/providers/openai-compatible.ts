import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3Middleware } from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import { boundedFetch } from "../bounded-fetch.ts";
import type { Connection } from "../connection.ts";
import { familyOf } from "../family.ts";
import { addressSetting, ModelSetupError, setting } from "../settings.ts";

/** Chat Completions at any address. Replies get no limit, since servers refuse one that exceeds their own. */
export function connect(name: string, env: NodeJS.ProcessEnv, like: string): Connection {
  const baseURL = addressSetting(env, "OPENAI_BASE_URL");
  if (!baseURL) {
    throw new ModelSetupError(
      `Set OPENAI_BASE_URL, such as http://localhost:8000/v1, to use openai-compatible/${name}.`,
    );
  }
  const apiKey = setting(env, "OPENAI_API_KEY");
  // The package files Gemini's signatures under this name, and looks for them under "google" when it replays them.
  const optionsKey = familyOf(like) === "gemini" ? "google" : "compatible";
  const model = createOpenAICompatible({
    name: optionsKey,
    baseURL,
    apiKey,
    includeUsage: true,
    fetch: boundedFetch,
  }).chatModel(name);
  return {
    model: wrapLanguageModel({ model, middleware: oneSystemMessage }),
    seller: { providerApiUrl: baseURL },
    access: "OPENAI_API_KEY and OPENAI_BASE_URL",
    optionsKey,
    effort: (reasoningEffort) => ({ reasoningEffort }),
  };
}

/** Many open models' chat templates refuse a second system message. */
const oneSystemMessage: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  async transformParams({ params }) {
    const system = params.prompt.filter((message) => message.role === "system");
    if (system.length < 2) return params;
    const content = system.map((message) => message.content).join("\n\n");
    return { ...params, prompt: [{ role: "system", content }, ...params.prompt.slice(system.length)] };
  },
};
