import type { Delta, Json, Message, Reply } from "../session/messages.ts";

export interface Model {
  /** `provider/model`, as configured. */
  readonly id: string;
  readonly family: Family;
  /**
   * Tokens that fit in one call, reply included. Absent when unknown. Unless the operator gave it, the first read
   * may load the price list, which takes about 50 ms. Ask `surelyFits` first.
   */
  readonly contextWindow?: number;
  /** Tokens to keep free for the reply. It may read `contextWindow`. */
  readonly maxOutput: number;
  /** Costs nothing. True for a prompt too small to be worth measuring against `contextWindow`. */
  surelyFits(tokens: number): boolean;
  /** Whether its replies will have a cost, given their usage. It may load the price list. */
  hasPrice?(): boolean;
  /** Makes one attempt. Rejects with a `ModelError`, or with the signal's reason. */
  reply(prompt: Prompt, stream: { signal: AbortSignal; onDelta(delta: Delta): void }): Promise<Reply>;
}

export type Family = "claude" | "gpt" | "gemini" | "other";

/** What the operator says of one model, where the catalogue is wrong or silent, and of its provider. */
export interface ModelSettings {
  /** A well-known model that it behaves like. */
  readonly like?: string;
  readonly contextWindow?: number;
  readonly maxOutput?: number;
  readonly price?: Price;
  readonly endpoint?: Endpoint;
}

/** US dollars for a million tokens. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

/** A provider that the operator adds, or what they change of a built-in one. */
export interface Endpoint {
  readonly api?: "chat" | "responses" | "messages" | "gemini";
  readonly url?: string;
  readonly key?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Prompt {
  readonly system: readonly string[];
  readonly messages: readonly Message[];
  readonly tools: readonly ToolSpec[];
  readonly tuning?: Tuning;
  /** More HTTP headers, named in lower case. They may hold credentials. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** An agent's own choices. What the model does not support is left out of the request. */
export interface Tuning {
  readonly temperature?: number;
  readonly topP?: number;
  /** A reasoning effort, such as `low`, `high` or `max`. */
  readonly variant?: string;
  /** Passed to the provider as its own options. */
  readonly options?: { readonly [key: string]: unknown };
}

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: { readonly [key: string]: Json };
}

/**
 * `transient` is worth another attempt, `overflow` needs a shorter history, `reasoning` needs one without the model's
 * past reasoning, and `fatal` needs a person.
 */
export type FailureKind = "transient" | "overflow" | "reasoning" | "fatal";

export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly kind: FailureKind;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs?: number;

  constructor(kind: FailureKind, message: string, options: { cause?: unknown; retryAfterMs?: number } = {}) {
    super(message, { cause: options.cause });
    this.kind = kind;
    this.retryAfterMs = options.retryAfterMs;
  }
}
