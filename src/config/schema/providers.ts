import { z } from "zod";
import { listOf, matching, oneOf, section } from "./fields.ts";

const MODEL_FIX = "Write provider/model, such as openai/gpt-6.1-sol.";
export const modelId = matching(/^[\w.-]+\/\S+$/, MODEL_FIX);

const URL_FIX = "Write an address that starts with https:// and has no query. A login goes in key or headers.";
const line = matching(/^[ -~]+$/, 'Write it on one line, or refer to it, as in "{env:GATEWAY_KEY}".');

const endpoint = section(
  {
    api: oneOf(["chat", "responses", "messages", "gemini"]).nullish(),
    url: matching(/^https?:\/\/[^\s/?#@]+(?:\/[^\s?#]*)?$/, URL_FIX)
      .refine(URL.canParse, URL_FIX)
      .nullish(),
    key: line.nullish(),
    headers: z.record(z.string().regex(/^[\w-]+$/), line, "Write a map from header names to values.").nullish(),
  },
  'Write a map, such as { url: "https://gateway.example.com/v1" }.',
).refine(({ api, url }) => url || !api, "An entry with an api needs a url.");

export const providerSettings = {
  providers: z
    .record(z.string().regex(/^[\w.-]+$/), endpoint, "Write a map from names, without slashes, to endpoints.")
    .nullish()
    .describe("Operator only. [Endpoints](models.md#your-own-endpoints) that serve models, by name."),
  fallback_models: listOf(modelId, MODEL_FIX)
    .nullish()
    .describe("Operator only. Models that [take over](models.md#fallback-models) when a provider stays down."),
};

type Entries = z.output<typeof providerSettings.providers>;

/** A header such as `X-Team: tools` is no secret, and a change that held the word could not be pushed if it were. */
export function endpointSecrets(entries: Entries): string[] {
  return Object.values(entries ?? {})
    .flatMap(({ key, headers }) => Object.entries({ ...headers, key }))
    .flatMap(([name, written]) => {
      const value = written?.replace(/^(?:bearer|basic|token) +/i, "") ?? "";
      const named = /auth|key|token|secret|pass|cookie|credential|sig/i.test(name);
      // Local servers take placeholders such as `none`.
      return (named ? /^.{8,}$/ : /^(?!https?:)\S{12,}$/).test(value) ? [value] : [];
    });
}
