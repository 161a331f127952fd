import type { Usage } from "../session/messages.ts";
import { estimateTokens, fixedTokens } from "../session/shorten.ts";
import { keepingReasoningBound } from "./binding.ts";
import type { Connect } from "./connection.ts";
import { explainFailure } from "./failures.ts";
import { familyOf } from "./family.ts";
import { createHistory } from "./history.ts";
import { survivingRefusedMedia } from "./media.ts";
import type { Model, ModelSettings, Prompt } from "./model.ts";
import { costAt, factsOf, promptTokens } from "./prices.ts";
import type { Api } from "./providers/table.ts";
import { collectReply } from "./reply.ts";
import { headerSecrets, ModelSetupError, modelSecrets } from "./settings.ts";
import { streamParts } from "./stream.ts";
import { withSuccessors } from "./suggestions.ts";
import { targetOf } from "./target.ts";
import { tune } from "./tuning.ts";

export { ModelSetupError, modelSecrets };

/** A package is loaded only when a model needs it. */
const CONNECTORS: Record<Api, () => Promise<{ connect: Connect }>> = {
  azure: () => import("./providers/azure.ts"),
  bedrock: () => import("./providers/bedrock.ts"),
  chat: () => import("./providers/openai-compatible.ts"),
  gemini: () => import("./providers/google.ts"),
  messages: () => import("./providers/anthropic.ts"),
  openrouter: () => import("./providers/openrouter.ts"),
  responses: () => import("./providers/openai.ts"),
  vertex: () => import("./providers/vertex.ts"),
};

const oneToken = { input: 1, output: 0, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
const USUAL_MAX_OUTPUT = 32_000;
/** A listed model with less room than this is rare, and its provider reports the overflow. */
const SMALL_PROMPT = 8_000;

interface ModelOptions {
  readonly env: NodeJS.ProcessEnv;
  readonly settings?: ModelSettings;
  /** How long the provider may stay silent, before its headers or between chunks. */
  readonly silenceMs?: number;
}

/** Opens `provider/model`. Throws a `ModelSetupError` that names the setting to change. */
export async function openModel(id: string, { env, settings = {}, silenceMs = 300_000 }: ModelOptions): Promise<Model> {
  const target = targetOf(id, env, settings);
  const { provider, like } = target;
  const connection = await (await CONNECTORS[provider.api]()).connect(target);
  const model = survivingRefusedMedia(keepingReasoningBound(connection.model, familyOf(like)));
  const toPrompt = createHistory(id, like);
  const facts = factsOf(provider.id, settings.like ?? connection.model.modelId, connection.seller);
  const contextWindow = (): number | undefined => settings.contextWindow ?? facts.contextWindow();
  const limit = settings.maxOutput ?? (connection.maxOutput && shareOf(settings.contextWindow, connection.maxOutput));

  /** Unknown, rather than free, for a model with no price or a server that reports no usage. */
  function costOf(usage: Usage): number | undefined {
    if (promptTokens(usage) === 0) return undefined;
    if (settings.price) return costAt(settings.price, usage);
    return provider.selfHosted ? undefined : facts.cost(usage);
  }

  function explainWith({ headers }: Prompt, error: unknown): Error {
    const { endpoint } = settings;
    const sent = [headers, endpoint?.headers, { key: target.apiKey }].flatMap(headerSecrets);
    const secrets = [...sent, ...modelSecrets(env), ...(connection.fetchedSecrets?.() ?? [])];
    const access =
      endpoint?.url || endpoint?.key
        ? `and providers.${provider.id} in the operator's file`
        : (connection.access ?? `${provider.keys[0]} and ${provider.addresses[0]}`);
    return withSuccessors(explainFailure(error, { model: id, access, secrets }), target);
  }

  return {
    id,
    family: familyOf(like),
    surelyFits: (tokens) => settings.contextWindow === undefined && tokens < SMALL_PROMPT,
    hasPrice: () => costOf(oneToken) !== undefined,
    get contextWindow(): number | undefined {
      return contextWindow();
    },
    get maxOutput(): number {
      return limit ?? shareOf(contextWindow(), USUAL_MAX_OUTPUT);
    },
    async reply(prompt, { signal, onDelta }) {
      const call = {
        prompt: toPrompt(prompt),
        tools: prompt.tools.map((tool) => ({ type: "function" as const, ...tool })),
        maxOutputTokens: limit,
        headers: prompt.headers,
        ...tune(like, connection, prompt.tuning),
      };
      const explain = (error: unknown): Error => explainWith(prompt, error);
      const parts = streamParts(model, call, { signal, silenceMs, explain });
      const reply = await collectReply(parts, onDelta, () => fixedTokens(prompt) + estimateTokens(prompt.messages));
      const cost = costOf(reply.usage);
      return cost === undefined ? reply : { ...reply, cost };
    },
  };
}

/** A reply gets no more than a quarter of the window. */
function shareOf(window: number | undefined, most: number): number {
  return window === undefined ? most : Math.min(most, Math.ceil(window / 4));
}
