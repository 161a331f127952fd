import { z } from "zod";
import type { Model } from "../../model/model.ts";
import type { Usage } from "../../session/messages.ts";
import type { Chain } from "./chain.ts";
import { aboutModel, amended } from "./model-hooks.ts";

const headerValue = z.string().regex(/^[ -~]*$/, "A header holds printable ASCII only.");
const headers = z.record(z.string().regex(/^[\w-]+$/), headerValue);
const headersSchema = z.object({ headers });
const authSchema = z.strictObject({ apiKey: headerValue.optional(), headers: headers.optional() });

const dollars = z.number().min(0);
const costSchema = z.object({
  input: dollars,
  output: dollars,
  cache: z.object({ read: dollars.optional(), write: dollars.optional() }).optional(),
});
const modelsSchema = z.record(
  z.string(),
  z.object({ limit: z.object({ context: z.int().positive().optional() }).optional(), cost: costSchema.optional() }),
);

/** The model, with what the operator's plugins say of its credentials, headers, window and price. */
export async function provided(model: Model, chain: Chain): Promise<Model> {
  const about = aboutModel(model);
  const { limit, cost } = (await chain.pass("provider", about, {}, modelsSchema))[about.model.id] ?? {};

  async function headersNow(): Promise<Record<string, string>> {
    const { apiKey, headers } = await chain.pass("auth", about, {}, authSchema);
    const key = about.provider.id === "anthropic" ? { "x-api-key": apiKey } : { authorization: `Bearer ${apiKey}` };
    const was = { headers: { ...(apiKey ? (key as object) : {}), ...headers } };
    return Object.fromEntries(new Headers((await chain.pass("chat.headers", about, was, headersSchema)).headers));
  }

  const window = limit?.context;
  return amended(model, {
    ...(window && { contextWindow: window, maxOutput: Math.min(model.maxOutput, window / 4), surelyFits: () => false }),
    async reply(prompt, stream) {
      const reply = await model.reply({ ...prompt, headers: await headersNow() }, stream);
      return cost ? { ...reply, cost: priced(reply.usage, cost) } : reply;
    },
  });
}

function priced(usage: Usage, { input, output, cache }: z.output<typeof costSchema>): number {
  const cached = usage.cacheRead * (cache?.read ?? input) + usage.cacheWrite * (cache?.write ?? input);
  return (usage.input * input + cached + (usage.output + usage.reasoning) * output) / 1e6;
}
