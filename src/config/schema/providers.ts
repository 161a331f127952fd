import { z } from "zod";
import type { Endpoint } from "../../model/model.ts";
import { findProvider, providerId } from "../../model/providers/table.ts";
import { headerSecrets } from "../../model/settings.ts";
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
);

export const providerSettings = {
  providers: z
    .record(z.string().regex(/^[\w.-]+$/), endpoint, "Write a map from names, without slashes, to endpoints.")
    .superRefine((entries, context) => {
      for (const [name, { url, api }] of Object.entries(entries)) {
        if (url || (findProvider(name) && !api)) continue;
        const message = "Give it a url. Only a built-in provider, with its own api, has one already.";
        context.addIssue({ code: "custom", path: [name], message });
      }
    })
    .nullish()
    .describe("Operator only. [Endpoints](models.md#your-own-endpoints) that serve models, by name."),
  fallback_models: listOf(modelId, MODEL_FIX)
    .nullish()
    .describe("Operator only. Models that [take over](models.md#fallback-models) when a provider stays down."),
};

type Entries = z.output<typeof providerSettings.providers>;

/** What the operator says of the provider of `provider/model`. */
export function endpointOf(entries: Entries, model: string): Endpoint | undefined {
  const wanted = providerId(model.trim().split("/")[0] ?? "");
  const [, entry] = Object.entries(entries ?? {}).find(([name]) => providerId(name) === wanted) ?? [];
  if (!entry) return undefined;
  const { api, url, key, headers } = entry;
  return { api: api ?? undefined, url: url ?? undefined, key: key ?? undefined, headers: headers ?? undefined };
}

export function endpointSecrets(entries: Entries): string[] {
  return Object.values(entries ?? {}).flatMap(({ key, headers }) => headerSecrets({ ...headers, "": key ?? "" }));
}
