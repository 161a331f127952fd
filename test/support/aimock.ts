import { type Fixture, LLMock } from "@copilotkit/aimock";

export const providers = ["openai", "openai-compatible", "anthropic", "bedrock"] as const;
export type Provider = (typeof providers)[number];

/** One answer from the model. `cut` drops the connection part of the way through it. */
export type Turn =
  | { text: string; reasoning?: string; cut?: boolean }
  | { tool: string; input: object; reasoning?: string }
  | { status: number; message: string; retryAfter?: number };

const key = "aimock-dummy-key";

/** Starts aimock, which answers the nth request with the nth turn in whichever dialect it is asked. */
export async function startAimock(turns: readonly Turn[]) {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent", auth: { apiKeys: [key] } });
  let next = 0;
  for (const [index, turn] of turns.entries()) {
    const { response, ...delivery } = toFixture(turn);
    mock.addFixture({
      ...delivery,
      match: { predicate: () => next === index },
      response: () => {
        next++;
        return response;
      },
    });
  }
  const url = await mock.start();
  const openai = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: key };
  const bedrock = {
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_BEARER_TOKEN_BEDROCK: key,
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const settings = {
    openai: { model: "openai/gpt-5", env: openai },
    "openai-compatible": { model: "openai-compatible/local-model", env: openai },
    anthropic: { model: "anthropic/claude-sonnet-4-5", env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key } },
    bedrock: { model: "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", env: bedrock },
  };
  return {
    settings: (provider: Provider): { model: string; env: Record<string, string> } => settings[provider],
    /** The bodies so far, which aimock rewrites into the shape of Chat Completions. */
    requests: () => mock.getRequests().map((entry) => entry.body),
    unusedTurns: () => turns.slice(next),
    close: () => mock.stop(),
  };
}

function toFixture(turn: Turn): Omit<Fixture, "match"> {
  if ("status" in turn) {
    return { response: { error: { message: turn.message }, status: turn.status, retryAfter: turn.retryAfter } };
  }
  const shared = { reasoning: turn.reasoning, usage: { input_tokens: 1000, output_tokens: 100 } };
  if ("tool" in turn) {
    return { response: { ...shared, toolCalls: [{ name: turn.tool, arguments: JSON.stringify(turn.input) }] } };
  }
  const cut = turn.cut ? { truncateAfterChunks: 6, latency: 2 } : {};
  return { response: { ...shared, content: turn.text }, chunkSize: 4, ...cut };
}
