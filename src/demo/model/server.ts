/// <reference lib="es2024.string" />
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { anthropicMessages } from "./anthropic-messages.ts";
import { bedrockConverse } from "./bedrock-converse.ts";
import { chatCompletions } from "./chat-completions.ts";
import type { Dialect, ModelAccess } from "./dialect.ts";
import { findPairingFault, type ModelRequest } from "./request.ts";
import { responses } from "./responses.ts";
import { type FailureStep, fails, type Move, overflows, type Step, says } from "./steps.ts";

const dialects = {
  "openai-compatible": chatCompletions,
  openai: responses,
  anthropic: anthropicMessages,
  bedrock: bedrockConverse,
} as const;

export type ScriptedProvider = keyof typeof dialects;
export const scriptedProviders = Object.keys(dialects) as readonly ScriptedProvider[];

type Handler = (request: ModelRequest) => Step | undefined;

/** A model on loopback that follows a script, one step for each request. */
export interface ScriptedModel {
  /** The value for `OPENAI_BASE_URL`. */
  readonly url: string;
  /** The value for `OPENAI_API_KEY`. */
  readonly key: string;
  /** Every well-formed request so far, oldest first. */
  readonly requests: readonly ModelRequest[];
  /** A request of more tokens than this, at four characters each, is refused as an overflow. */
  window: number;
  /** Whether a request beyond `window` fails `verify()`. True until it is changed. */
  overflowIsFault: boolean;
  /** The model's name and the environment that reach this server in a provider's dialect. */
  settings(provider: ScriptedProvider): ModelAccess;
  /** Adds a handler that sees every request before the script does. It passes by returning nothing. */
  always(handler: Handler): void;
  /** Adds to the script. */
  script(...steps: readonly Step[]): void;
  /** Throws if a step is unused or threw, or if a request was unexpected or refused. */
  verify(): void;
  /** Forgets the script, the handlers, the requests, the faults and the window. */
  reset(): void;
  close(): Promise<void>;
}

const key = "scripted-model-dummy-key";

export async function startScriptedModel(): Promise<ScriptedModel> {
  const steps: Step[] = [];
  const requests: ModelRequest[] = [];
  const handlers: Handler[] = [];
  const faults: string[] = [];
  let serial = 0;

  function refuse(failure: FailureStep): FailureStep {
    faults.push(`${failure.status}: ${failure.message}`);
    return failure;
  }

  async function nextMove(request: ModelRequest, tokens: number): Promise<Move> {
    const fault = findPairingFault(request.messages);
    if (fault) return refuse(fails(400, fault));
    if (tokens > model.window) {
      if (model.overflowIsFault) faults.push(`${tokens} tokens exceed the maximum context length, ${model.window}.`);
      return overflows();
    }
    let step: Step | undefined;
    for (const handler of handlers) step ??= handler(request);
    step ??= steps.shift();
    while (typeof step === "function") step = await step(request);
    return step ?? refuse(fails(400, `The script has no step for: ${request.lastMessage.slice(0, 500)}`));
  }

  async function answer(dialect: Dialect, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (dialect.key(incoming.headers) !== key) {
      return sendFailure(dialect, response, refuse({ ...fails(401, "Incorrect API key."), code: "invalid_api_key" }));
    }
    const request = dialect.parse((await json(incoming)) as Record<string, unknown>, incoming.url ?? "");
    const { text } = request;
    if (!text.isWellFormed()) throw new Error("The request holds half of a surrogate pair.");
    requests.push(request);
    const move = await nextMove(request, countTokens(text));
    if (move.kind === "hang") return;
    if (move.kind === "overflow") return sendFailure(dialect, response, { ...fails(400, ""), ...dialect.overflow });
    if (move.kind === "failure") return sendFailure(dialect, response, move);

    const { parts, usage, cut } = move.kind === "reply" ? move : says("This reply will be cut short.");
    const estimate = { input: countTokens(text), output: countTokens(JSON.stringify(parts)) };
    const frames = dialect
      .frames({ request, serial: ++serial, parts, usage: usage ?? estimate, cut })
      .map((frame) => Buffer.from(frame));
    response.writeHead(200, { "content-type": dialect.streamType });
    if (move.kind === "reply") response.end(Buffer.concat(frames));
    else response.write(Buffer.concat(frames.slice(0, 3)), () => response.destroy());
  }

  const server = createServer((incoming, response) => {
    const dialect = Object.values(dialects).find(
      ({ path }) => incoming.method === "POST" && path.test(incoming.url ?? ""),
    );
    if (!dialect) {
      return sendFailure(chatCompletions, response, refuse(fails(404, `No route ${incoming.method} ${incoming.url}.`)));
    }
    answer(dialect, incoming, response).catch((error: unknown) => {
      // A client that is stopped while it sends has done nothing wrong.
      if (incoming.complete) sendFailure(dialect, response, refuse(fails(400, String(error))));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const model: ScriptedModel = {
    url: `${origin}/v1`,
    key,
    requests,
    window: Number.POSITIVE_INFINITY,
    overflowIsFault: true,
    settings: (provider) => dialects[provider].access(origin, key),
    always(handler) {
      handlers.push(handler);
    },
    script(...more) {
      steps.push(...more);
    },
    verify() {
      const unused = steps.map((step) => `Unused step: ${typeof step === "function" ? step : JSON.stringify(step)}`);
      const problems = [...faults, ...unused];
      if (problems.length > 0) throw new Error(`The model's script was not followed.\n${problems.join("\n")}`);
    },
    reset() {
      for (const list of [steps, handlers, requests, faults]) list.length = 0;
      model.overflowIsFault = true;
      model.window = Number.POSITIVE_INFINITY;
    },
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
  return model;
}

function sendFailure(dialect: Dialect, response: ServerResponse, failure: FailureStep): void {
  response.writeHead(failure.status, {
    "content-type": "application/json",
    "retry-after-ms": failure.retryAfterMs ?? 1,
  });
  response.end(JSON.stringify(dialect.errorBody(failure)));
}

function countTokens(text: string): number {
  return Math.ceil(text.length / 4);
}
