import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import type { JSONObject, LanguageModelV3Middleware, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import { listedLimit } from "../catalogue.ts";
import type { Connection, Target } from "../connection.ts";
import { claudeVersion, familyOf } from "../family.ts";
import { ModelSetupError, setting } from "../settings.ts";
import { findAwsCredentials } from "./aws-credentials.ts";
import { budgetWithinLimit, cacheMarks, claudeLimit, defaultThinking, thinkingFor } from "./claude.ts";
import { toolHistoryAsText } from "./tool-history.ts";

/** Elsewhere the prefix differs from model to model, so the operator must write it. */
const GEOGRAPHIES = [
  [/^us-(east-[12]|west-2)$/, "us"],
  [/^eu-(central-1|north-1|west-[13])$/, "eu"],
] as const;

/** Bedrock's Converse API. The name may be a model's id, an inference profile or an ARN. */
export async function connect({ name, like, env, apiKey, baseURL, fetch }: Target): Promise<Connection> {
  const region = setting(env, "AWS_REGION") ?? setting(env, "AWS_DEFAULT_REGION") ?? "us-east-1";
  if (!/^[a-z0-9-]+$/.test(region)) throw new ModelSetupError("Set AWS_REGION to a region's code, such as us-east-1.");
  const credentials = apiKey ? undefined : await findAwsCredentials(env, region);
  const bedrock = createAmazonBedrock({
    region,
    baseURL: baseURL ?? `https://bedrock-runtime.${region}.amazonaws.com`,
    apiKey,
    credentialProvider: credentials?.get,
    fetch,
  });
  const claude = claudeVersion(like);
  const thinking = defaultThinking(claude);
  return {
    model: wrapLanguageModel({
      model: bedrock(withProfile(name, region), claude > 0 ? { modelFamily: "anthropic" } : {}),
      middleware: [
        toolHistoryAsText,
        exceptionStatuses,
        budgetWithinLimit("bedrock", "reasoningConfig"),
        ...(claude >= 3.7 ? [cacheMarks({ bedrock: { cachePoint: { type: "default" } } })] : []),
      ],
    }),
    seller: { providerId: "aws" },
    // A limit above the model's own is refused, so an unknown model gets none.
    maxOutput: claude > 0 ? claudeLimit(like) : listedLimit("bedrock", like),
    access: `AWS_REGION (${region}) and ${apiKey ? "AWS_BEARER_TOKEN_BEDROCK" : "the AWS credentials' access to it"}`,
    optionsKey: "bedrock",
    defaults: thinking && { reasoningConfig: thinking },
    effort: (variant) => reasoningConfig(like, variant),
    fetchedSecrets: credentials?.secrets,
  };
}

/** Claude from 3.7 on is served only through a profile. The one chosen never leaves the region's own geography. */
function withProfile(name: string, region: string): string {
  const geography = GEOGRAPHIES.find(([regions]) => regions.test(region))?.[1];
  return geography && name.startsWith("anthropic.") && claudeVersion(name) >= 3.7 ? `${geography}.${name}` : name;
}

function reasoningConfig(like: string, variant: string): JSONObject | undefined {
  if (familyOf(like) === "gpt") return { reasoningConfig: { maxReasoningEffort: variant } };
  const claude = thinkingFor(claudeVersion(like), variant);
  return claude && { reasoningConfig: { ...claude.thinking, maxReasoningEffort: claude.effort } };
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
