import type { JSONObject, LanguageModelV3 } from "@ai-sdk/provider";

/** One model at one provider, with that provider's quirks already applied. */
export interface Connection {
  readonly model: LanguageModelV3;
  /** How the price list finds the provider. */
  readonly seller: { readonly providerId: string } | { readonly providerApiUrl: string };
  /** The limit that calls put on a reply. Absent when the provider's own applies. */
  readonly maxOutput?: number;
  /** What the operator should check when the provider refuses access. */
  readonly access: string;
  /** The name under which the provider's package reads its options. */
  readonly optionsKey: string;
  /** The options that ask for a reasoning effort, if the model has such a thing. */
  effort?(variant: string): JSONObject | undefined;
  /** Credentials that were fetched rather than set, and so are unknown to `modelSecrets`. */
  fetchedSecrets?(): string[];
}

/**
 * `name` is sent to the provider. `like` decides the quirks, and is the same unless the operator says otherwise.
 * Throws a `ModelSetupError` when a setting is missing. It sends nothing to the model.
 */
export type Connect = (name: string, env: NodeJS.ProcessEnv, like: string) => Connection | Promise<Connection>;
