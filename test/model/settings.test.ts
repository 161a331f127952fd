import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { ModelSetupError, modelSecrets, openModel } from "../../src/model/providers.ts";
import { ask } from "./conversation.ts";
import { awsEvents, serve } from "./wire.ts";

let home: string;

// The AWS chain must find neither the developer's credentials nor a metadata service.
beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), "countersign-home-"));
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  vi.stubEnv("HOME", home);
  return async () => {
    vi.unstubAllEnvs();
    await rm(home, { recursive: true });
  };
});

test.each([
  ["gpt-5", {}, /provider\/model.*COUNTERSIGN_MODEL/],
  ["openai/", {}, /provider\/model/],
  ["constructor/x", {}, /not one of openai, .*COUNTERSIGN_MODEL/],
  ["openai/gpt-5", {}, /OPENAI_API_KEY/],
  [" OpenAI/gpt-5\r\n", { OPENAI_API_KEY: " " }, /OPENAI_API_KEY/],
  ["anthropic/claude-sonnet-4-5", {}, /ANTHROPIC_API_KEY/],
  ["openai-compatible/m", {}, /OPENAI_BASE_URL/],
  ["openai-compatible/m", { OPENAI_BASE_URL: "localhost:8000" }, /OPENAI_BASE_URL to an http/],
  ["openai-compatible/m", { OPENAI_BASE_URL: "https://a:b@example.com" }, /no user name or password/],
  ["bedrock/m", { AWS_REGION: "example.com/" }, /AWS_REGION/],
  ["bedrock/m", {}, /AWS_BEARER_TOKEN_BEDROCK.*AWS_PROFILE/],
])("%j with %j names the setting to change", async (id, env, message) => {
  const opened = openModel(id, { env });
  await expect(opened).rejects.toThrow(ModelSetupError);
  await expect(opened).rejects.toThrow(message);
});

const done = awsEvents({ messageStop: { stopReason: "end_turn" } });
const keys = { AWS_ACCESS_KEY_ID: "DUMMYKEYID", AWS_SECRET_ACCESS_KEY: "dummy-secret" };

test.each([
  [{ ...keys, AWS_BEARER_TOKEN_BEDROCK: "dummy-token\n" }, /^Bearer dummy-token$/],
  [{ ...keys, AWS_BEARER_TOKEN_BEDROCK: "" }, /Credential=DUMMYKEYID\/\d+\/us-east-1\/bedrock\//],
  [{ ...keys, AWS_REGION: "eu-west-1" }, /Credential=DUMMYKEYID\/\d+\/eu-west-1\/bedrock\//],
])("Bedrock authorises with %j", async (env, authorization) => {
  const { url, requests } = await serve(done);
  await ask(await openModel("bedrock/m", { env: { ...env, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url } }));
  expect(requests[0].headers.authorization).toMatch(authorization);
});

test("Bedrock takes a profile from the AWS chain, and keeps its token out of errors", async () => {
  const file = join(home, "credentials");
  await writeFile(
    file,
    "[ci]\naws_access_key_id=PROFILEID\naws_secret_access_key=hush\naws_session_token=dummy-session\n",
  );
  const { url, requests } = await serve({ status: 403, body: '{"message":"x-amz-security-token:dummy-session"}' });
  const env = { AWS_PROFILE: "ci", AWS_SHARED_CREDENTIALS_FILE: file, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url };
  await expect(ask(await openModel("bedrock/m", { env }))).rejects.toThrow("x-amz-security-token:[redacted]");
  expect(requests[0].headers.authorization).toContain("Credential=PROFILEID/");
});

test("secrets are keys, not placeholders or other settings", () => {
  const env = { OPENAI_API_KEY: "none", AWS_SESSION_TOKEN: "dummy-session\n", AWS_REGION: "eu-central-1" };
  expect(modelSecrets(env)).toEqual(["dummy-session"]);
});
