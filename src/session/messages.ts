export type Json = null | boolean | number | string | Json[] | { [key: string]: Json | undefined };

/** What a provider attached to a part, such as a reasoning signature. It is replayed exactly. */
export type ProviderData = Record<string, { [key: string]: Json | undefined }>;

export interface TextPart {
  readonly type: "text";
  readonly text: string;
  readonly provider?: ProviderData;
}

export interface ReasoningPart {
  readonly type: "reasoning";
  readonly text: string;
  /** Set when the model wrote it in its text, between these tags. That is how it is replayed. */
  readonly tags?: readonly [string, string];
  readonly provider?: ProviderData;
}

export interface CallPart {
  readonly type: "call";
  /** Unique within its step. Some providers reuse ids from one step to the next. */
  readonly id: string;
  readonly tool: string;
  /** The arguments as the model wrote them, which need not be valid JSON. */
  readonly input: string;
  readonly provider?: ProviderData;
}

export type Part = TextPart | ReasoningPart | CallPart;

export interface Attachment {
  readonly name: string;
  readonly mediaType: string;
  readonly base64: string;
}

export interface CallResult {
  readonly status: "completed" | "error";
  /** One line for people: the command, or the file. */
  readonly title: string;
  /** What the model reads. */
  readonly output: string;
  /** Facts for views, such as `exitCode` and `diff`. The model does not see them. */
  readonly metadata?: { readonly [key: string]: Json | undefined };
  readonly attachments?: readonly Attachment[];
  /** Set when the call had started and was not seen to end, so that its effects are unknown. */
  readonly interrupted?: true;
}

/**
 * The model's history. An assistant message with calls is followed by one tool message for each.
 * A message object never changes, so whatever is derived from it can be cached by identity.
 */
export type Message =
  | { readonly role: "user"; readonly text: string; readonly attachments?: readonly Attachment[] }
  | { readonly role: "assistant"; readonly model: string; readonly parts: readonly Part[] }
  | { readonly role: "tool"; readonly call: CallPart; readonly result: CallResult };

/** Token counts. They are disjoint: `input` leaves out the cache, and `output` leaves out reasoning. */
export interface Usage {
  readonly input: number;
  readonly output: number;
  readonly reasoning: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
}

export type FinishReason = "stop" | "tool-calls" | "length" | "content-filter" | "other";

/** One whole model call. */
export interface Reply {
  readonly parts: readonly Part[];
  readonly finish: FinishReason;
  readonly usage: Usage;
  /** In US dollars. Absent when the model's price is unknown. */
  readonly cost?: number;
  /** The model that answered, where a fallback may have. */
  readonly model?: string;
}

/** Output as it streams. Subscribers see it; the journal gets only the finished part. */
export type Delta =
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "call.pending"; readonly call: string; readonly tool: string }
  | { readonly type: "call.output"; readonly call: string; readonly text: string };
