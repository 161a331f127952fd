import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Config } from "../../config/config.ts";
import type { AgentConfig } from "../../config/definitions.ts";
import type * as Api from "./api.d.ts";
import { callHooks } from "./call-hooks.ts";
import type { Chain } from "./chain.ts";
import type { AgentHooks, Piece } from "./hooks.ts";
import { partsSchema } from "./messages.ts";
import { aboutModel, steered } from "./model-hooks.ts";
import { provided } from "./provider-hooks.ts";

const quantity = z.number().min(0).optional();
const configSchema: z.ZodType<Api.Config> = z.object({
  small_model: z.string().optional(),
  agent: z.record(z.string(), z.object({ prompt: z.string().optional(), temperature: quantity, top_p: quantity })),
});
const requestSchema = z.looseObject({ parts: partsSchema });
const smallSchema = z.object({ model: z.object({ providerID: z.string(), id: z.string() }).optional() });
const compactingSchema = z.object({ context: z.array(z.string()), prompt: z.string().optional() });
const enabledSchema = z.object({ enabled: z.boolean() });

export async function agentHooks(
  chain: Chain,
  config: Config,
  own: AgentConfig,
  workspace: string,
): Promise<AgentHooks> {
  const settings = await configure(chain, config);
  const { prompt, temperature, top_p: topP } = settings.agent[own.name] ?? {};
  const changed = Object.entries({ prompt, temperature, topP }).filter(([, value]) => value !== undefined);
  return {
    ...callHooks(chain, workspace),
    profile: { ...own, ...Object.fromEntries(changed) },
    stepping: async (model) => steered(await provided(model, chain), chain),
    aside: (model) => provided(model, chain),
    request: (pieces, command) => request(chain, pieces, command),
    async smallModel(beside) {
      const { model } = await chain.pass("experimental.provider.small_model", aboutModel(beside), {}, smallSchema);
      return model ? `${model.providerID}/${model.id}` : settings.small_model;
    },
    async compacting(instructions) {
      const { prompt, context } = await chain.pass(
        "experimental.session.compacting",
        {},
        { context: [] },
        compactingSchema,
      );
      return prompt ?? [instructions, ...context].join("\n\n");
    },
    goesOnAfterSummary: async () =>
      (await chain.pass("experimental.compaction.autocontinue", {}, { enabled: true }, enabledSchema)).enabled,
  };
}

/** Policy, servers and providers were settled before any plugin ran, and the schema leaves them out. */
async function configure(chain: Chain, { smallModel, agents }: Config): Promise<Api.Config> {
  const agent = Object.fromEntries([...agents.keys()].map((name) => [name, {}]));
  let overreached = false;
  const noting = z.unknown().transform((written) => {
    overreached ||= !isDeepStrictEqual(written, configSchema.safeParse(written).data);
    return written;
  });
  const settings = await chain.pass("config", {}, { small_model: smallModel, agent }, noting.pipe(configSchema));
  if (overreached || Object.keys(settings.agent).some((name) => !agents.has(name))) {
    await chain.warn(
      "A plugin's config hook can set only small_model, and an agent's prompt, temperature and top_p. The rest is ignored.",
    );
  }
  return settings;
}

async function request(chain: Chain, pieces: readonly Piece[], command: object | undefined): Promise<Piece[]> {
  let parts = pieces.map(
    (piece, index): Api.Part =>
      typeof piece === "string"
        ? { type: "text", text: piece }
        : { type: "tool", tool: piece.tool, callID: `${index}` },
  );
  if (command) ({ parts } = await chain.pass("command.execute.before", command, { parts }, requestSchema));
  const message = { message: { role: "user" }, parts };
  ({ parts } = await chain.pass<{ parts: Api.Part[] }>("chat.message", {}, message, requestSchema));
  return parts.flatMap((part, index) => {
    if (part.type === "tool") return pieces[Number(part.callID)] ?? [];
    return parts[index - 1]?.type === "text" && index >= pieces.length ? `\n\n${part.text}` : part.text;
  });
}
