import { createParser } from "eventsource-parser";
import { parseJson } from "../session/json.ts";

/** The events come from outside, and the provider packages validate them after this. */
// biome-ignore lint/suspicious/noExplicitAny: see above.
type Fields = Record<string, any>;

/** Rewrites one response's events as the provider packages expect them. */
interface Mender {
  /** What a heartbeat or an event of no meaning becomes. It still shows that the server is alive. */
  readonly idle: object;
  /** Gives nothing for an event that is not of this dialect. */
  mend(event: Fields): object | undefined;
  /** The closing events that the server left out. `vouched` says that it declared the reply complete. */
  close(vouched: boolean): object[];
}

const MENDERS: readonly (readonly [RegExp, () => Mender])[] = [
  [/\/chat\/completions$/, chatCompletions],
  [/\/messages$/, messages],
  [/\/responses$/, responses],
];

const HEARTBEAT = /^(|null|ping|pong|keep-?alive|heartbeat)$/i;

/**
 * The provider packages fail a whole reply over one event that is not to the letter, and gateways and local servers
 * send many such. This passes on what each one means. It never completes a reply that the server did not.
 */
export function mendStream(url: string, body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const mender = MENDERS.find(([path]) => path.test(new URL(url).pathname))?.[1]();
  if (!mender) return body;
  const { idle, mend, close } = mender;
  const [decoder, encoder] = [new TextDecoder(), new TextEncoder()];
  let ready: string[] = [];
  /** Set once the first character is known, for a server that answers with one JSON document. */
  let document: string[] | false | undefined;
  let done = false;
  /** An event that we cannot read may be the server's way to report a failure. */
  let doubtful = false;

  function take(data: string, name?: string): void {
    if (data === "[DONE]") {
      done = true;
      return;
    }
    const event = parseJson(data);
    // Part of the reply may be in it, so the package must fail on it.
    if (event === undefined && data.startsWith("{")) return void ready.push(data.replaceAll("\n", " "));
    const isObject = typeof event === "object" && event !== null;
    const mended = isObject && mend(name === "error" ? { object: name, ...event } : event);
    if (!mended) doubtful ||= isObject ? "message" in event || "detail" in event : !HEARTBEAT.test(data);
    ready.push(JSON.stringify(mended || idle));
  }

  function send(output: TransformStreamDefaultController<Uint8Array>): void {
    if (ready.length > 0) output.enqueue(encoder.encode(ready.map((data) => `data: ${data}\n\n`).join("")));
    ready = [];
  }

  const parser = createParser({
    onEvent: ({ data, event }) => take(data.trim(), event),
    // Older versions of llama.cpp name the field `error`.
    onError: ({ field, value }) => field === "error" && take(value ?? "", field),
  });
  return body.pipeThrough(
    new TransformStream({
      transform(chunk, output) {
        const text = decoder.decode(chunk, { stream: true });
        if (text.trim()) document ??= text.trimStart().startsWith("{") && [];
        if (document) document.push(text);
        else parser.feed(text);
        send(output);
      },
      flush(output) {
        if (document) take(document.join("").trim());
        else parser.feed("\n\n");
        ready.push(...close((done || Boolean(document)) && !doubtful).map((event) => JSON.stringify(event)));
        send(output);
      },
    }),
  );
}

function chatCompletions(): Mender {
  let spoke = false;
  let finished = false;
  return {
    idle: { choices: [] },
    mend({ error, id, created, ...event }) {
      const failure = error || (event.object === "error" && event) || (event.base_resp?.status_code && event.base_resp);
      if (failure) return { error: failureOf(failure) };
      if (!Array.isArray(event.choices)) return event.usage && { choices: [], usage: event.usage };
      const choices = event.choices.map((choice: Fields | null) => {
        // After deltas, a whole message only repeats them.
        const { delta = spoke ? {} : choice?.message, message: _, finish_reason, ...rest } = choice ?? {};
        const mended = deltaOf(delta ?? {});
        spoke ||= Boolean(mended.content || mended.tool_calls?.length);
        finished ||= Boolean(finish_reason);
        return { ...rest, delta: mended, finish_reason: finish_reason || null };
      });
      return { ...event, choices };
    },
    close: (vouched) =>
      vouched && spoke && !finished ? [{ choices: [{ delta: {}, finish_reason: "unstated" }] }] : [],
  };
}

function failureOf(failure: Fields | string): Fields {
  if (typeof failure === "string") return { message: failure };
  return { ...failure, message: String(failure.message ?? failure.status_msg ?? JSON.stringify(failure)) };
}

function deltaOf({ role: _, function_call: legacy, ...delta }: Fields): Fields {
  const isLegacy = !delta.tool_calls?.length && (legacy?.name || legacy?.arguments);
  const calls = isLegacy ? [{ index: 0, function: legacy }] : delta.tool_calls;
  return { ...delta, tool_calls: Array.isArray(calls) ? calls.map((call) => callOf(call ?? {})) : undefined };
}

function callOf(call: Fields): Fields {
  const { name, arguments: written } = call.function ?? {};
  const input = typeof written === "object" && written !== null ? JSON.stringify(written) : written;
  return { ...call, id: call.id?.toString(), function: { name: name || undefined, arguments: input } };
}

function messages(): Mender {
  let stopping = false;
  return {
    idle: { type: "ping" },
    mend(event) {
      const { type, message, usage, error } = event;
      if (error || event.object === "error") {
        return { type: "error", error: { type: "api_error", ...failureOf(error ?? event) } };
      }
      if (type === "message_start") {
        return { ...event, message: { ...message, usage: { input_tokens: 0, ...message?.usage } } };
      }
      if (type === "message_delta") {
        stopping ||= Boolean(event.delta?.stop_reason);
        return { ...event, usage: { output_tokens: 0, ...usage } };
      }
      if (type === "message_stop") stopping = false;
      return /^(content_block_|message_stop$|error$)/.test(type) ? event : undefined;
    },
    close: () => (stopping ? [{ type: "message_stop" }] : []),
  };
}

/** llama.cpp leaves out when a response began, the ids of calls, and every item's place in the output. */
function responses(): Mender {
  const places = new Map<string, number>();
  return {
    idle: { type: "ping" },
    mend(event) {
      if (!event.type) return undefined;
      if (event.type === "response.created") {
        return { ...event, response: { id: "", created_at: 0, model: "", ...event.response } };
      }
      const id = event.item?.id ?? event.item?.call_id ?? event.item_id;
      if (id === undefined) return event;
      if (!places.has(id)) places.set(id, event.output_index ?? places.size);
      return { output_index: places.get(id), ...event, item: event.item && { ...event.item, id } };
    },
    close: () => [],
  };
}
