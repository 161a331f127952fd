import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Entry } from "../session/events.ts";
import type { Delta } from "../session/messages.ts";
import { ApiError, type ClientOptions, send } from "./http.ts";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** The server sends heartbeats, so a connection that is silent for this long is dead. */
const SILENCE_MS = 60_000;

export interface EventOptions {
  /** The last position that the caller has. By default the journal is replayed from its start. */
  readonly after?: number;
  /** Ends the iteration, without an error. */
  readonly signal?: AbortSignal;
  /** Hears output as it streams. It is not replayed; the entry that follows has all of it. */
  readonly onDelta?: (delta: Delta & { readonly child?: string }) => void;
  /** The value of a signed link's `?link=`, which opens its session without the token. */
  readonly link?: string;
  /** Hears of each connection that is made. */
  readonly onOpen?: () => void;
  /** Hears why the connection was lost, before each new attempt. */
  readonly onRetry?: (cause: unknown) => void;
}

/** Every entry once, in order, over as many connections as it takes. It throws if the first fails, or on a refusal. */
export async function* followEvents(client: ClientOptions, id: string, options: EventOptions): AsyncGenerator<Entry> {
  const { signal, link, onDelta, onOpen, onRetry } = options;
  let after = options.after ?? 0;
  let pauseMs: number | undefined;
  while (!signal?.aborted) {
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    let silence = setTimeout(hangUp, SILENCE_MS);
    const heard = (): void => {
      clearTimeout(silence);
      silence = setTimeout(hangUp, SILENCE_MS);
    };
    signal?.addEventListener("abort", hangUp);
    let cause: unknown = new Error("The server ended the stream.");
    try {
      const headers = { accept: "text/event-stream", ...(after > 0 && { "last-event-id": String(after) }) };
      const response = await send(client, ["sessions", id, "events"], {
        headers,
        query: { link },
        signal: connection.signal,
      });
      if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
        throw new ApiError(response.status, "The answer is no event stream. Check the server's address.");
      }
      pauseMs = FIRST_PAUSE_MS;
      onOpen?.();
      const messages = response.body
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream({ onComment: heard }));
      for await (const { event = "message", data } of messages) {
        if (signal?.aborted) return;
        heard();
        if (event === "delta") onDelta?.(JSON.parse(data));
        if (event !== "message") continue;
        const entry: Entry = JSON.parse(data);
        after = entry.position;
        yield entry;
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (pauseMs === undefined || (error instanceof ApiError && error.status < 500 && error.status !== 429))
        throw error;
      cause = error;
    } finally {
      clearTimeout(silence);
      signal?.removeEventListener("abort", hangUp);
      hangUp();
    }
    onRetry?.(cause);
    await pause(pauseMs, signal);
    pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS);
  }
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}
