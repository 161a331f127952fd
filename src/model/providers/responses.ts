import type { LanguageModelV3, LanguageModelV3Middleware, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { defaultSettingsMiddleware, wrapLanguageModel } from "ai";
import type { Connection } from "../connection.ts";
import { isReasoningGpt } from "../family.ts";
import { untilRefused } from "./optional.ts";

type Seller = "openai" | "azure";

/** The Responses API. Nothing is stored there, so reasoning comes back encrypted and is sent again. */
export function overResponses(model: LanguageModelV3, like: string, seller: Seller): Connection {
  // The package knows a reasoning model only by the name that is sent.
  const options = { store: false, ...(isReasoningGpt(like) && { forceReasoning: true }) };
  return {
    model: wrapLanguageModel({
      model,
      middleware: [
        defaultSettingsMiddleware({ settings: { providerOptions: { [seller]: options } } }),
        looseSchemas,
        withoutItemIds(seller),
        ...reasoningSummaries(seller),
      ],
    }),
    seller: { providerId: seller },
    optionsKey: seller,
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
function withoutItemIds(seller: Seller): LanguageModelV3Middleware {
  return {
    specificationVersion: "v3",
    async wrapStream({ doStream }) {
      const result = await doStream();
      const strip = new TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart>({
        transform(part, output) {
          if (part.type !== "text-start" && part.type !== "text-end" && part.type !== "tool-call") {
            return output.enqueue(part);
          }
          const { itemId: _, ...kept } = part.providerMetadata?.[seller] ?? {};
          output.enqueue({ ...part, providerMetadata: Object.keys(kept).length > 0 ? { [seller]: kept } : undefined });
        },
      });
      return { ...result, stream: result.stream.pipeThrough(strip) };
    },
  };
}

/** Asks for readable summaries of reasoning, until they are refused: not every organisation may have them. */
function reasoningSummaries(seller: Seller): LanguageModelV3Middleware[] {
  const summaries = untilRefused(/reasoning.summar/);
  const ask: LanguageModelV3Middleware = {
    specificationVersion: "v3",
    async transformParams({ params }) {
      if (summaries.refused) return params;
      return {
        ...params,
        providerOptions: { [seller]: { reasoningSummary: "auto", ...params.providerOptions?.[seller] } },
      };
    },
  };
  return [summaries, ask];
}
