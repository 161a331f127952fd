import { estimateTokens, fixedTokens } from "../session/shorten.ts";
import { keepingReasoningBound } from "./binding.ts";
import type { Connect } from "./connection.ts";
import { explainFailure } from "./failures.ts";
import { familyOf } from "./family.ts";
import { createHistory } from "./history.ts";
import { survivingRefusedMedia } from "./media.ts";
import type { Model, ModelSettings, Prompt } from "./model.ts";
import { contextWindowOf, costOf } from "./prices.ts";
import { collectReply } from "./reply.ts";
import { ModelSetupError, modelSecrets, SHORTEST_SECRET } from "./settings.ts";
import { streamParts } from "./stream.ts";
import { tune } from "./tuning.ts";

export { ModelSetupError, modelSecrets };

const PROVIDERS = new Map<string, () => Promise<{ connect: Connect }>>([
  ["openai", () => import("./providers/openai.ts")],
  ["openai-compatible", () => import("./providers/openai-compatible.ts")],
  ["anthropic", () => import("./providers/anthropic.ts")],
  ["bedrock", () => import("./providers/bedrock.ts")],
  ["amazon-bedrock", () => import("./providers/bedrock.ts")],
]);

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
  const { load, name } = parseId(id);
  const like = settings.like ?? name;
  const connection = await (await load()).connect(name, env, like);
  const model = survivingRefusedMedia(keepingReasoningBound(connection.model, familyOf(like)));
  const toPrompt = createHistory(id, like);
  const listedAs = settings.like ?? connection.model.modelId;
  const contextWindow = (): number | undefined =>
    settings.contextWindow ?? contextWindowOf(listedAs, connection.seller);
  const limit = settings.maxOutput ?? (connection.maxOutput && shareOf(settings.contextWindow, connection.maxOutput));

  function explainWith({ headers = {} }: Prompt, error: unknown): Error {
    const sent = Object.values(headers)
      .map((value) => value.replace(/^Bearer /, ""))
      .filter((value) => value.length >= SHORTEST_SECRET);
    const secrets = [...sent, ...modelSecrets(env), ...(connection.fetchedSecrets?.() ?? [])];
    return explainFailure(error, { model: id, access: connection.access, secrets });
  }

  return {
    id,
    family: familyOf(like),
    surelyFits: (tokens) => settings.contextWindow === undefined && tokens < SMALL_PROMPT,
    hasPrice: () => costOf(listedAs, connection.seller, oneToken, settings.price) !== undefined,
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
      const cost = costOf(listedAs, connection.seller, reply.usage, settings.price);
      return cost === undefined ? reply : { ...reply, cost };
    },
  };
}

/** A reply gets no more than a quarter of the window. */
function shareOf(window: number | undefined, most: number): number {
  return window === undefined ? most : Math.min(most, Math.ceil(window / 4));
}

function parseId(id: string): { load: () => Promise<{ connect: Connect }>; name: string } {
  const where = "Change COUNTERSIGN_MODEL, --model or `model` in the configuration.";
  const [, provider, name] = /^([^\s/]+)\/(\S+)$/.exec(id.trim()) ?? [];
  if (!provider || !name) {
    throw new ModelSetupError(`The model ${JSON.stringify(id)} is not provider/model, like openai/gpt-5. ${where}`);
  }
  const load = PROVIDERS.get(provider.toLowerCase());
  if (!load) {
    const known = [...PROVIDERS.keys()].join(", ");
    throw new ModelSetupError(`The provider ${JSON.stringify(provider)} is not one of ${known}. ${where}`);
  }
  return { load, name };
}
