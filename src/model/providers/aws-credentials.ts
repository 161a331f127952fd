import { createRequire } from "node:module";
import type { defaultProvider } from "@aws-sdk/credential-provider-node";
import { ModelSetupError, setting } from "../settings.ts";

interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

interface AwsCredentials {
  /** Renews keys that are about to expire. */
  get(): Promise<Keys>;
  /** The keys in use. AWS quotes the session token when it refuses a signature. */
  secrets(): string[];
}

/** Looks once straight away, so that missing credentials stop start-up rather than the first run. */
export async function findAwsCredentials(env: NodeJS.ProcessEnv, region: string): Promise<AwsCredentials> {
  const source = chooseSource(env, region);
  let keys = await source().catch((cause: unknown) => {
    throw new ModelSetupError(
      "No usable AWS credentials were found. Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and " +
        "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (after `aws sso login`, if it needs one), or give this machine a role.",
      { cause },
    );
  });
  return {
    async get() {
      keys = await source();
      return keys;
    },
    secrets: () => [keys.accessKeyId, keys.secretAccessKey, keys.sessionToken].filter((key): key is string => !!key),
  };
}

function chooseSource(env: NodeJS.ProcessEnv, region: string): () => Promise<Keys> {
  const profile = setting(env, "AWS_PROFILE");
  const accessKeyId = setting(env, "AWS_ACCESS_KEY_ID");
  const secretAccessKey = setting(env, "AWS_SECRET_ACCESS_KEY");
  if (!profile && accessKeyId && secretAccessKey) {
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: setting(env, "AWS_SESSION_TOKEN") });
  }
  // Kept out of the bundle, where the chain's lazy imports of CommonJS packages would lose their exports.
  const chain: { defaultProvider: typeof defaultProvider } = createRequire(import.meta.url)(
    "@aws-sdk/credential-provider-node",
  );
  // It reads its other settings, such as those for roles and web identity, from this process's environment.
  return chain.defaultProvider({
    profile,
    filepath: setting(env, "AWS_SHARED_CREDENTIALS_FILE"),
    configFilepath: setting(env, "AWS_CONFIG_FILE"),
    clientConfig: { region },
  });
}
