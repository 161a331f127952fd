import type { JSONObject, LanguageModelV3 } from "@ai-sdk/provider";
import type { Provider } from "./providers/table.ts";

/** One model at one provider, with that provider's quirks already applied. */
export interface Connection {
  readonly model: LanguageModelV3;
  /** How the price list finds the provider. */
  readonly seller: { readonly providerId: string } | { readonly providerApiUrl: string };
  /** The limit that calls put on a reply. Absent when the provider's own applies. */
  readonly maxOutput?: number;
  /** What the operator should check when the provider refuses access, if not the provider's key and address. */
  readonly access?: string;
  /** The name under which the provider's package reads its options. */
  readonly optionsKey: string;
  /** The options that apply until an agent sets them. */
  readonly defaults?: JSONObject;
  /** The options that ask for a reasoning effort, if the model has such a thing. */
  effort?(variant: string): JSONObject | undefined;
  /** Credentials that were fetched rather than set, and so are unknown to `modelSecrets`. */
  fetchedSecrets?(): string[];
}

/** A model to connect to, and how its provider is reached. */
export interface Target {
  readonly provider: Provider;
  /** What is sent to the provider. */
  readonly name: string;
  /** Decides the quirks. It is `name` unless the operator says otherwise. */
  readonly like: string;
  readonly env: NodeJS.ProcessEnv;
  /** Empty when there is none. A package that is given no key looks for its maker's in this process's environment. */
  readonly apiKey: string;
  /** Absent only where the address is put together from other settings. */
  readonly baseURL?: string;
  /** It adds the operator's headers, and bounds the response. */
  readonly fetch: typeof fetch;
}

/** Throws a `ModelSetupError` when a setting is missing. It sends nothing to the model. */
export type Connect = (target: Target) => Connection | Promise<Connection>;
