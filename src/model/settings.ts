/** The operator must change a setting, which the message names. */
export class ModelSetupError extends Error {
  override readonly name = "ModelSetupError";
}

/** Workflows and Compose files pass an unset variable as an empty one, and pasted keys end in a newline. */
export function setting(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function addressSetting(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = setting(env, name);
  if (value === undefined) return undefined;
  const url = URL.parse(value);
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new ModelSetupError(`Set ${name} to an http:// or https:// address with no user name or password in it.`);
  }
  return value;
}

const SECRET_NAMES = [
  "OPENAI_API_KEY",
  "ANTHROPIC_API_KEY",
  "AWS_BEARER_TOKEN_BEDROCK",
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
  "AWS_SESSION_TOKEN",
  "AWS_CONTAINER_AUTHORIZATION_TOKEN",
];

/** Local servers take placeholders such as `none`. Redacting those would only damage ordinary words. */
export const SHORTEST_SECRET = 8;

/** The values to redact wherever text is shown or stored. */
export function modelSecrets(env: NodeJS.ProcessEnv): string[] {
  return SECRET_NAMES.map((name) => setting(env, name) ?? "").filter((value) => value.length >= SHORTEST_SECRET);
}
