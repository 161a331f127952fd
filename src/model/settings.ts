import { PROVIDERS } from "./providers/table.ts";

/** The operator must change a setting, which the message names. */
export class ModelSetupError extends Error {
  override readonly name = "ModelSetupError";
}

/** Workflows and Compose files pass an unset variable as an empty one, and pasted keys end in a newline. */
export function setting(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function firstSetting(env: NodeJS.ProcessEnv, names: readonly string[]): string | undefined {
  return names.map((name) => setting(env, name)).find(Boolean);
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

/** The variables that hold a provider's key. */
export const KEY_NAMES: readonly string[] = [...new Set(PROVIDERS.flatMap(({ keys }) => keys))];

const SECRET_NAMES = [
  ...KEY_NAMES,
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

/** What to redact of headers: each value, less a scheme such as `Bearer`. */
export function headerSecrets(headers: Readonly<Record<string, string>> = {}): string[] {
  return Object.values(headers)
    .map((value) => value.replace(/^[a-z]+ +(?=\S+$)/i, ""))
    .filter((value) => value.length >= SHORTEST_SECRET);
}
