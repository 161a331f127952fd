import { boundedFetch } from "./bounded-fetch.ts";
import type { Target } from "./connection.ts";
import type { Endpoint, ModelSettings } from "./model.ts";
import { findProvider, PROVIDERS, type Provider, USUAL_MODEL } from "./providers/table.ts";
import { addressSetting, firstSetting, ModelSetupError, setting } from "./settings.ts";

const WHERE = "Change COUNTERSIGN_MODEL, --model or `model` in the configuration.";
const BLANK_KEY = /^(?:Bearer)?$/;

/** Works out where `provider/model` is served. Throws a `ModelSetupError` that names the setting to change. */
export function targetOf(id: string, env: NodeJS.ProcessEnv, { like, endpoint }: ModelSettings): Target {
  const [, prefix, name] = /^([^\s/]+)\/(\S+)$/.exec(id.trim()) ?? [];
  if (!prefix || !name) {
    throw new ModelSetupError(`The model ${JSON.stringify(id)} is not provider/model, like ${USUAL_MODEL}. ${WHERE}`);
  }
  const provider = providerOf(prefix, endpoint);
  const apiKey = endpoint?.key ?? firstSetting(env, provider.keys) ?? "";
  // A gateway may hold the key, and take a header of its own instead.
  if (!apiKey && !provider.keyless && !endpoint?.url) {
    throw new ModelSetupError(`Set ${provider.keys[0]} to use ${prefix}/${name}.`);
  }
  const baseURL = endpoint?.url ?? addressOf(provider, env);
  if (!baseURL && provider.api === "chat") {
    throw new ModelSetupError(
      `Set ${provider.addresses[0]}, such as http://localhost:8000/v1, to use ${prefix}/${name}.`,
    );
  }
  return { provider, name, like: like ?? name, env, apiKey, baseURL, fetch: fetchWith(endpoint?.headers ?? {}) };
}

/** An endpoint of a new name reads no variable, so it never gets another provider's key. */
function providerOf(name: string, endpoint: Endpoint | undefined): Provider {
  const known = findProvider(name);
  if (known) return { ...known, api: endpoint?.api ?? known.api };
  if (endpoint?.url) return { id: name.toLowerCase(), api: endpoint.api ?? "chat", keys: [], addresses: [] };
  if (endpoint) throw new ModelSetupError(`Give providers.${name} a url in the operator's file.`);
  const names = PROVIDERS.map(({ id }) => id).join(", ");
  throw new ModelSetupError(
    `The provider ${JSON.stringify(name)} is not one of ${names}, or under \`providers\` in the operator's file. ${WHERE}`,
  );
}

function addressOf({ addresses, url, path = "" }: Provider, env: NodeJS.ProcessEnv): string | undefined {
  const variable = addresses.find((name) => setting(env, name));
  if (!variable) return url;
  // Ollama's own variable needs neither a scheme nor a port.
  const host = variable === "OLLAMA_HOST" && /^([^/]+?)(:\d+)?$/.exec(setting(env, variable) ?? "");
  const address = addressSetting(host ? { [variable]: `http://${host[1]}${host[2] ?? ":11434"}` } : env, variable);
  // The makers' own clients take these variables without the path, and other tools take them with it.
  return address?.replace(/^(\w+:\/\/[^/?]+)\/?$/, `$1${path}`);
}

function fetchWith(added: Readonly<Record<string, string>>): typeof fetch {
  return (input, init) => {
    const headers = new Headers([...new Headers(init?.headers)].filter(([, value]) => !BLANK_KEY.test(value)));
    for (const [name, value] of Object.entries(added)) headers.set(name, value);
    return boundedFetch(input, { ...init, headers });
  };
}
