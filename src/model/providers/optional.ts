import { APICallError, type LanguageModelV3Middleware } from "@ai-sdk/provider";

/**
 * For a part of a request that helps where it is understood. Once a server refuses it in these words, `refused` is
 * true and the call is made again. What adds the part must come after this middleware, and look at `refused`.
 */
export function untilRefused(words: RegExp): LanguageModelV3Middleware & { readonly refused: boolean } {
  let refused = false;
  return {
    specificationVersion: "v3",
    get refused(): boolean {
      return refused;
    },
    async wrapStream({ doStream }) {
      if (refused) return doStream();
      try {
        return await doStream();
      } catch (error) {
        const invalid = APICallError.isInstance(error) && (error.statusCode === 400 || error.statusCode === 422);
        if (!invalid || !words.test(error.responseBody ?? "")) throw error;
        refused = true;
        return doStream();
      }
    },
  };
}
