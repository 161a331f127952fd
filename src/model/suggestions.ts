import { closest } from "fastest-levenshtein";
import { listings, relatives } from "./catalogue.ts";
import type { Target } from "./connection.ts";
import { ModelError } from "./model.ts";
import { PROVIDERS, type Provider } from "./providers/table.ts";
import { setting } from "./settings.ts";

const NO_SUCH_MODEL =
  /status 4(?:04|10)\b|(?:invalid|unknown|valid) model|model.{0,80}(?:not (?:found|exist)|identifier is invalid|decommissioned|been deprecated|retired|shut down|no longer|end of its life)/i;

/** A current model for the first provider whose key is set. */
export function suggestModel(env: NodeJS.ProcessEnv): { id: string; key: string } | undefined {
  const isSet = (name: string): boolean => setting(env, name) !== undefined;
  for (const { id, keys, suggested } of PROVIDERS) {
    const key = keys.find(isSet);
    if (key && suggested) return { id: `${id}/${suggested}`, key };
  }
  return undefined;
}

/** Adds current models to a provider's refusal of one that it does not have. */
export function withSuccessors(error: ModelError, { provider, name }: Target): ModelError {
  const advice = error.kind === "fatal" && NO_SUCH_MODEL.test(error.message) && successorAdvice(provider, name);
  return advice ? new ModelError("fatal", `${error.message} ${advice}`) : error;
}

/** What to use in place of a model that a provider does not have. Nothing, where the catalogue does not know. */
export function successorAdvice({ id, suggested }: Provider, name: string): string | undefined {
  const rows = listings(id).filter((row) => row.name !== name);
  if (rows.length === 0) return undefined;
  const all = rows.map((row) => row.name);
  const names = new Set([suggested, relatives(name, rows)[0]?.name ?? closest(name, all)]);
  const models = [...names].filter((each) => each && each !== name).map((each) => `${id}/${each}`);
  return `The model may be retired or misspelt. Try ${models.join(" or ")}, or see \`countersign models ${id}\`.`;
}

export function noModelAdvice(env: NodeJS.ProcessEnv): string {
  const found = suggestModel(env);
  return `${found ? `${found.key} is set, so try ${found.id}. ` : ""}\`countersign models\` lists them.`;
}
