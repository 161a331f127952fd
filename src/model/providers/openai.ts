import { createOpenAI } from "@ai-sdk/openai";
import { APICallError, type LanguageModelV3Middleware, type LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { defaultSettingsMiddleware, wrapLanguageModel } from "ai";
import { boundedFetch } from "../bounded-fetch.ts";
import type { Connection } from "../connection.ts";
import { isReasoningGpt } from "../family.ts";
import { addressSetting, ModelSetupError, setting } from "../settings.ts";

/** OpenAI's Responses API. Nothing is stored there, so reasoning comes back encrypted and is sent again. */
export function connect(name: string, env: NodeJS.ProcessEnv, like: string): Connection {
  const apiKey = setting(env, "OPENAI_API_KEY");
  if (!apiKey) throw new ModelSetupError(`Set OPENAI_API_KEY to use openai/${name}.`);
  const baseURL = addressSetting(env, "OPENAI_BASE_URL") ?? "https://api.openai.com/v1";
  // The package knows a reasoning model only by the name that is sent.
  const openai = { store: false, ...(isReasoningGpt(like) && { forceReasoning: true }) };
  return {
    model: wrapLanguageModel({
      model: createOpenAI({ apiKey, baseURL, fetch: boundedFetch }).responses(name),
      middleware: [
        defaultSettingsMiddleware({ settings: { providerOptions: { openai } } }),
        looseSchemas,
        withoutItemIds,
        reasoningSummaries(),
      ],
    }),
    seller: { providerId: "openai" },
    access: "OPENAI_API_KEY and OPENAI_BASE_URL",
    optionsKey: "openai",
    effort: (reasoningEffort) => ({ reasoningEffort }),
  };
}

/** Left to itself, this API makes schemas strict, and the model must then fill in every optional parameter. */
const looseSchemas: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  transformParams: async ({ params }) => ({
    ...params,
    tools: params.tools?.map((tool) => ({ ...tool, strict: false })),
  }),
};

/** Text or a call that is replayed with its item id is refused unless the reasoning before it is replayed too. */
const withoutItemIds: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  async wrapStream({ doStream }) {
    const result = await doStream();
    const strip = new TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart>({
      transform(part, output) {
        if (part.type !== "text-start" && part.type !== "text-end" && part.type !== "tool-call") {
          return output.enqueue(part);
        }
        const { itemId: _, ...openai } = part.providerMetadata?.openai ?? {};
        output.enqueue({ ...part, providerMetadata: Object.keys(openai).length > 0 ? { openai } : undefined });
      },
    });
    return { ...result, stream: result.stream.pipeThrough(strip) };
  },
};

/** Asks for readable summaries of reasoning, until they are refused: not every organisation may have them. */
function reasoningSummaries(): LanguageModelV3Middleware {
  let allowed = true;
  return {
    specificationVersion: "v3",
    async wrapStream({ doStream, model, params }) {
      if (!allowed) return doStream();
      const openai = { reasoningSummary: "auto", ...params.providerOptions?.openai };
      try {
        return await model.doStream({ ...params, providerOptions: { openai } });
      } catch (error) {
        const refused = APICallError.isInstance(error) && error.statusCode === 400;
        if (!refused || !/reasoning.summar/.test(error.responseBody ?? "")) throw error;
        allowed = false;
        return doStream();
      }
    },
  };
}
