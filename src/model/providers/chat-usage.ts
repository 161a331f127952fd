import type { LanguageModelV3Usage } from "@ai-sdk/provider";

/** Reads the usage of Chat Completions, where servers differ in what they name and in what each count includes. */
export function chatUsage(reported: unknown): LanguageModelV3Usage {
  const usage = Object(reported);
  const details = Object(usage.prompt_tokens_details);
  const cacheRead = count(
    details.cached_tokens,
    usage.prompt_cache_hit_tokens,
    usage.cache_read_input_tokens,
    usage.cached_tokens,
  );
  const cacheWrite = count(details.cache_write_tokens, usage.cache_creation_input_tokens);
  const prompt = count(usage.prompt_tokens);
  const completion = count(usage.completion_tokens);
  // Some gateways pass on Claude's count of the prompt, which leaves out what is cached.
  const input = prompt < cacheRead + cacheWrite ? prompt + cacheRead + cacheWrite : prompt;
  // Gemini and Grok leave their reasoning out of the completion, and bill it all the same.
  const hidden = Math.max(0, count(usage.total_tokens) - input - completion);
  const reasoning = Math.max(hidden, count(usage.completion_tokens_details?.reasoning_tokens));
  const output = Math.max(completion + hidden, reasoning);
  return {
    inputTokens: { total: input, noCache: input - cacheRead - cacheWrite, cacheRead, cacheWrite },
    outputTokens: { total: output, text: output - reasoning, reasoning },
  };
}

function count(...given: unknown[]): number {
  return given.find((value): value is number => typeof value === "number" && value > 0) ?? 0;
}
