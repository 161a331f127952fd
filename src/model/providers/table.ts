// Every provider that is known by name. Each run loads this file, so it holds only data.

/** The wire format, and so the file beside this one that speaks it. */
export type Api = "chat" | "responses" | "messages" | "gemini" | "azure" | "bedrock" | "openrouter" | "vertex";

export interface Provider {
  readonly id: string;
  /** Its names in other tools. */
  readonly aliases?: readonly string[];
  readonly api: Api;
  /** The variables that may hold its key. The first that is set wins. */
  readonly keys: readonly string[];
  /** Whether it can do without a key. */
  readonly keyless?: boolean;
  /** The variables that may replace `url`. */
  readonly addresses: readonly string[];
  readonly url?: string;
  /** What is added to an address that has no path. */
  readonly path?: string;
  /** A variable that a workflow must pass on beside the key. */
  readonly variable?: string;
  /** A current model that suits a coding agent. */
  readonly suggested?: string;
  /** The operator runs it, so no maker's price applies. */
  readonly selfHosted?: boolean;
  /** It refuses a past call that comes without `reasoning_content`, even if there was no reasoning. */
  readonly needsReasoning?: boolean;
}

/** A service whose variables are `PREFIX_API_KEY` and `PREFIX_BASE_URL`, and which speaks Chat Completions. */
function hosted(id: string, prefix: string, url: string, more: Partial<Provider> = {}): Provider {
  const path = url.replace(/^\w+:\/\/[^/]+/, "");
  return { id, api: "chat", keys: [`${prefix}_API_KEY`], addresses: [`${prefix}_BASE_URL`], url, path, ...more };
}

function selfHosted(id: string, prefix: string, more: Partial<Provider>): Provider {
  const variable = `${prefix}_BASE_URL`;
  return hosted(id, prefix, "", { url: undefined, path: "/v1", keyless: true, selfHosted: true, variable, ...more });
}

/** When several have a key, the first is the one to suggest. */
export const PROVIDERS: readonly Provider[] = [
  hosted("openai", "OPENAI", "https://api.openai.com/v1", { api: "responses", path: "", suggested: "gpt-6.1-sol" }),
  hosted("anthropic", "ANTHROPIC", "https://api.anthropic.com", { api: "messages", suggested: "claude-sonnet-5-5" }),
  {
    id: "bedrock",
    aliases: ["amazon-bedrock"],
    api: "bedrock",
    keys: ["AWS_BEARER_TOKEN_BEDROCK"],
    keyless: true,
    addresses: ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"],
    variable: "AWS_REGION",
    suggested: "anthropic.claude-sonnet-5-5",
  },
  hosted("google", "GOOGLE", "https://generativelanguage.googleapis.com/v1beta", {
    aliases: ["gemini"],
    api: "gemini",
    keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    addresses: ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENERATIVE_AI_BASE_URL"],
    suggested: "gemini-3.8-flash",
  }),
  {
    id: "vertex",
    aliases: ["google-vertex", "google-vertex-anthropic"],
    api: "vertex",
    keys: ["GOOGLE_VERTEX_API_KEY"],
    keyless: true,
    addresses: ["GOOGLE_VERTEX_BASE_URL"],
    variable: "GOOGLE_VERTEX_PROJECT",
    suggested: "gemini-3.8-flash",
  },
  {
    id: "azure",
    api: "azure",
    keys: ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
    addresses: ["AZURE_OPENAI_ENDPOINT", "AZURE_BASE_URL"],
    path: "/openai/v1",
    variable: "AZURE_RESOURCE_NAME",
    suggested: "gpt-6.1-sol",
  },
  hosted("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1", {
    api: "openrouter",
    suggested: "anthropic/claude-sonnet-5.5",
  }),
  hosted("alibaba", "DASHSCOPE", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
  hosted("baseten", "BASETEN", "https://inference.baseten.co/v1", { suggested: "zai-org/GLM-5.3" }),
  hosted("cerebras", "CEREBRAS", "https://api.cerebras.ai/v1", { suggested: "gpt-oss-120b" }),
  hosted("deepinfra", "DEEPINFRA", "https://api.deepinfra.com/v1/openai"),
  hosted("deepseek", "DEEPSEEK", "https://api.deepseek.com", { suggested: "deepseek-v4-pro", needsReasoning: true }),
  hosted("fireworks", "FIREWORKS", "https://api.fireworks.ai/inference/v1", {
    aliases: ["fireworks-ai"],
    suggested: "accounts/fireworks/models/glm-5p3",
  }),
  hosted("groq", "GROQ", "https://api.groq.com/openai/v1", { suggested: "openai/gpt-oss-120b" }),
  hosted("minimax", "MINIMAX", "https://api.minimax.io/anthropic", { api: "messages", suggested: "MiniMax-M3" }),
  hosted("mistral", "MISTRAL", "https://api.mistral.ai/v1", { suggested: "mistral-medium-latest" }),
  hosted("moonshotai", "MOONSHOT", "https://api.moonshot.ai/v1", {
    aliases: ["moonshot"],
    suggested: "kimi-k3",
    needsReasoning: true,
  }),
  hosted("nebius", "NEBIUS", "https://api.tokenfactory.nebius.com/v1"),
  hosted("novita", "NOVITA", "https://api.novita.ai/openai", { aliases: ["novita-ai"] }),
  hosted("nvidia", "NVIDIA", "https://integrate.api.nvidia.com/v1", { suggested: "moonshotai/kimi-k3.1-pro" }),
  hosted("ovhcloud", "OVHCLOUD", "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1"),
  hosted("scaleway", "SCALEWAY", "https://api.scaleway.ai/v1"),
  hosted("siliconflow", "SILICONFLOW", "https://api.siliconflow.com/v1"),
  hosted("together", "TOGETHER", "https://api.together.ai/v1", {
    aliases: ["togetherai"],
    suggested: "zai-org/GLM-5.3",
  }),
  hosted("vercel", "AI_GATEWAY", "https://ai-gateway.vercel.sh/v1", { suggested: "anthropic/claude-sonnet-5.5" }),
  hosted("xai", "XAI", "https://api.x.ai/v1", { aliases: ["x-ai"], suggested: "grok-4.7" }),
  hosted("xiaomi", "XIAOMI", "https://api.xiaomimimo.com/v1", { suggested: "mimo-v2.6-pro", needsReasoning: true }),
  hosted("zai", "ZAI", "https://api.z.ai/api/paas/v4", {
    aliases: ["z-ai"],
    keys: ["ZAI_API_KEY", "ZHIPU_API_KEY"],
    suggested: "glm-5.3",
  }),
  hosted("huggingface", "HF", "https://router.huggingface.co/v1", { keys: ["HF_TOKEN"], suggested: "zai-org/GLM-5.3" }),
  selfHosted("ollama", "OLLAMA", { url: "http://127.0.0.1:11434/v1", addresses: ["OLLAMA_BASE_URL", "OLLAMA_HOST"] }),
  selfHosted("lmstudio", "LMSTUDIO", { url: "http://127.0.0.1:1234/v1" }),
  // A repository may name any provider, and anything may listen on these two's usual ports. So they have no default.
  selfHosted("vllm", "VLLM", {}),
  selfHosted("llama.cpp", "LLAMA", { aliases: ["llamacpp", "llama-cpp"] }),
  {
    id: "openai-compatible",
    api: "chat",
    keys: ["OPENAI_API_KEY"],
    keyless: true,
    addresses: ["OPENAI_BASE_URL"],
    variable: "OPENAI_BASE_URL",
  },
];

/** For examples, and for when no key is set. */
export const USUAL_MODEL = `${PROVIDERS[0]?.id}/${PROVIDERS[0]?.suggested}`;

export function findProvider(name: string): Provider | undefined {
  const wanted = name.toLowerCase();
  return PROVIDERS.find(({ id, aliases }) => id === wanted || aliases?.includes(wanted));
}

/** A provider's one name, however it was written. */
export function providerId(name: string): string {
  return findProvider(name)?.id ?? name.toLowerCase();
}
