import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import type {
  LanguageModelV3Message,
  LanguageModelV3Middleware,
  LanguageModelV3StreamPart,
  LanguageModelV3TextPart,
} from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import type { Connection } from "../connection.ts";
import { addressSetting, ModelSetupError, setting } from "../settings.ts";
import { findAwsCredentials } from "./aws-credentials.ts";

/** Claude from 3.7 on, which can cache prompts and write long replies. */
const recentClaude = /claude-(?!v2|instant|3-(?!7))/;

/** Bedrock's Converse API. The model's name is sent as it is written, be it an id, a profile or an ARN. */
export async function connect(name: string, env: NodeJS.ProcessEnv): Promise<Connection> {
  const region = setting(env, "AWS_REGION") ?? setting(env, "AWS_DEFAULT_REGION") ?? "us-east-1";
  if (!/^[a-z0-9-]+$/.test(region)) throw new ModelSetupError("Set AWS_REGION to a region's code, such as us-east-1.");
  const baseURL =
    addressSetting(env, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME") ??
    addressSetting(env, "AWS_ENDPOINT_URL") ??
    `https://bedrock-runtime.${region}.amazonaws.com`;
  const token = setting(env, "AWS_BEARER_TOKEN_BEDROCK");
  const credentials = token ? undefined : await findAwsCredentials(env, region);
  const bedrock = createAmazonBedrock({ region, baseURL, apiKey: token ?? "", credentialProvider: credentials?.get });
  const recent = recentClaude.test(name);
  return {
    model: wrapLanguageModel({
      model: bedrock(name),
      middleware: [toolHistoryAsText, exceptionStatuses, ...(recent ? [cachePoints] : [])],
    }),
    seller: { providerId: "aws" },
    // With no limit, each call reserves quota for the model's longest reply. Above the model's own, it is refused.
    maxOutput: recent ? 32_000 : 4096,
    access: `AWS_REGION (${region}) and ${token ? "AWS_BEARER_TOKEN_BEDROCK" : "the AWS credentials' access to it"}`,
    fetchedSecrets: credentials?.secrets,
  };
}

/** Bedrock allows four: we mark each end of the system text, and the two newest messages. */
const cachePoints: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  async transformParams({ params }) {
    const prompt = [...params.prompt];
    const lastSystem = prompt.findIndex(({ role }) => role !== "system") - 1;
    for (const index of [0, lastSystem, prompt.length - 2, prompt.length - 1]) {
      const message = prompt[index];
      if (message) prompt[index] = { ...message, providerOptions: { bedrock: { cachePoint: { type: "default" } } } };
    }
    return { ...params, prompt };
  },
};

/** Bedrock refuses calls in the history of a request that offers no tools, and its package deletes them unasked. */
const toolHistoryAsText: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  transformParams: async ({ params }) =>
    params.tools?.length ? params : { ...params, prompt: params.prompt.map(withoutTools) },
};

function withoutTools(message: LanguageModelV3Message): LanguageModelV3Message {
  const note = (label: string, value: unknown): LanguageModelV3TextPart => ({
    type: "text",
    text: `[${label}] ${JSON.stringify(value)}`,
  });
  if (message.role === "tool") {
    const results = message.content.filter((part) => part.type === "tool-result");
    return { role: "user", content: results.map((part) => note(`Result of ${part.toolName}`, part.output)) };
  }
  if (message.role !== "assistant") return message;
  const content = message.content
    .filter((part) => part.type !== "reasoning")
    .map((part) => (part.type === "tool-call" ? note(`Called ${part.toolName}`, part.input) : part));
  return { role: "assistant", content };
}

const statuses = Object.entries({ validationException: 400, throttlingException: 429 });

/** An exception inside a stream reaches us without its type, which is left in the raw chunk just before it. */
const exceptionStatuses: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  async wrapStream({ doStream }) {
    const result = await doStream();
    let statusCode: number | undefined;
    const label = new TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart>({
      transform(part, output) {
        if (part.type === "raw") statusCode = statuses.find(([type]) => type in Object(part.rawValue))?.[1];
        const labelled = part.type === "error" && statusCode !== undefined;
        output.enqueue(labelled ? { type: "error", error: { ...Object(part.error), statusCode } } : part);
      },
    });
    return { ...result, stream: result.stream.pipeThrough(label) };
  },
};
