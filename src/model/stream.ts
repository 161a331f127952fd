import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import { isEndless } from "./bounded-fetch.ts";
import { ModelError } from "./model.ts";

export type StreamPart = LanguageModelV3StreamPart | { readonly type: "endless" };

/** Servers' own finish reasons, which the provider packages take for an ordinary end. */
const GAVE_UP = /^(abort(ed)?|cancell?ed|timeout|(\w+_)?error|insufficient_system_resource)$/i;
const CUT_OFF = /^(max_(output_)?tokens|(model_)?length|token_limit)$/i;
const FILTERED = /^(sensitive|safety|recitation|prohibited_content)$/i;

interface StreamOptions {
  readonly signal: AbortSignal;
  readonly silenceMs: number;
  explain(error: unknown): Error;
}

/**
 * Makes one call and yields its parts, of which the last is a sound `finish`, or `endless` for a response that was cut
 * off. However the provider reports a failure, it is thrown as `explain` words it. This uses `doStream` because
 * `streamText` revalidates all history on each call.
 */
export async function* streamParts(
  model: Pick<LanguageModelV3, "doStream">,
  call: LanguageModelV3CallOptions,
  { signal, silenceMs, explain }: StreamOptions,
): AsyncGenerator<StreamPart> {
  signal.throwIfAborted();
  const request = new AbortController();
  const stop = (): void => request.abort(signal.reason);
  signal.addEventListener("abort", stop);
  const silence = setTimeout(
    () => request.abort(new ModelError("transient", `The provider sent nothing for ${silenceMs / 1000} s.`)),
    silenceMs,
  );
  try {
    // Raw chunks show that the provider is alive even while it sends nothing that we use.
    const { stream } = await model.doStream({ ...call, abortSignal: request.signal, includeRawChunks: true });
    silence.refresh();
    let finished = false;
    for await (const part of stream) {
      silence.refresh();
      if (part.type === "error") throw part.error;
      if (part.type === "finish") finished = isSound(part.finishReason);
      yield part.type === "finish" ? { ...part, finishReason: understood(part.finishReason) } : part;
    }
    if (!finished) throw new ModelError("transient", "The reply ended before it was complete.");
  } catch (error) {
    signal.throwIfAborted();
    if (!isEndless(error)) throw explain(request.signal.reason ?? error);
    yield { type: "endless" };
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", stop);
    request.abort();
  }
}

/** The provider packages end every stream with a `finish`. When the provider sent none, it is a bare `other`. */
function isSound({ unified, raw }: LanguageModelV3FinishReason): boolean {
  if (raw === "model_context_window_exceeded") throw new ModelError("overflow", "The context window is full.");
  return unified !== "error" && !(unified === "other" && (raw === undefined || GAVE_UP.test(raw)));
}

function understood({ unified, raw = "" }: LanguageModelV3FinishReason): LanguageModelV3FinishReason {
  if (CUT_OFF.test(raw)) return { unified: "length", raw };
  return { unified: FILTERED.test(raw) ? "content-filter" : unified, raw };
}
