import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { chatCompletions } from "./chat-completions.ts";
import type { Dialect } from "./dialect.ts";
import { findPairingFault, type ModelRequest } from "./request.ts";
import { type FailureStep, fails, type Move, overflows, type Step, says } from "./steps.ts";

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
  /** Adds to the script. */
  script(...steps: readonly Step[]): void;
  /** Throws if a step is unused or threw, or if a request was unexpected or refused. */
  verify(): void;
  /** Forgets the script, the requests, the faults and the window. */
  reset(): void;
  close(): Promise<void>;
}

const dialects: readonly Dialect[] = [chatCompletions];
const key = "scripted-model-dummy-key";

export async function startScriptedModel(): Promise<ScriptedModel> {
  const steps: Step[] = [];
  const requests: ModelRequest[] = [];
  const faults: string[] = [];
  let serial = 0;

  function refuse(failure: FailureStep): FailureStep {
    faults.push(`${failure.status}: ${failure.message}`);
    return failure;
  }

  async function nextMove(request: ModelRequest): Promise<Move> {
    const fault = findPairingFault(request.messages);
    if (fault) return refuse(fails(400, fault));
    if (countTokens(request.text) > model.window) return refuse(overflows());
    let step = steps.shift();
    while (typeof step === "function") step = await step(request);
    return step ?? refuse(fails(400, `The script has no step for: ${request.lastMessage.slice(0, 500)}`));
  }

  async function answer(dialect: Dialect, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (dialect.key(incoming.headers) !== key) {
      return sendFailure(dialect, response, refuse({ ...fails(401, "Incorrect API key."), code: "invalid_api_key" }));
    }
    const request = dialect.parse((await json(incoming)) as Record<string, unknown>);
    requests.push(request);
    const move = await nextMove(request);
    if (move.kind === "hang") return;
    if (move.kind === "failure") return sendFailure(dialect, response, move);

    const { parts, usage } = move.kind === "reply" ? move : says("This reply will be cut short.");
    const estimate = { input: countTokens(request.text), output: countTokens(JSON.stringify(parts)) };
    const frames = dialect.frames({ request, serial: ++serial, parts, usage: usage ?? estimate });
    response.writeHead(200, { "content-type": dialect.streamType });
    if (move.kind === "reply") response.end(frames.join(""));
    else response.write(frames.slice(0, 2).join(""), () => response.destroy());
  }

  const server = createServer((incoming, response) => {
    const dialect = dialects.find(({ path }) => incoming.method === "POST" && incoming.url === path);
    if (!dialect) {
      return sendFailure(chatCompletions, response, refuse(fails(404, `No route ${incoming.method} ${incoming.url}.`)));
    }
    answer(dialect, incoming, response).catch((error: unknown) => {
      // A client that is stopped while it sends has done nothing wrong.
      if (incoming.complete) sendFailure(dialect, response, refuse(fails(400, String(error))));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const model: ScriptedModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    key,
    requests,
    window: Number.POSITIVE_INFINITY,
    script(...more) {
      steps.push(...more);
    },
    verify() {
      const unused = steps.map((step) => `Unused step: ${typeof step === "function" ? step : JSON.stringify(step)}`);
      const problems = [...faults, ...unused];
      if (problems.length > 0) throw new Error(`The model's script was not followed.\n${problems.join("\n")}`);
    },
    reset() {
      for (const list of [steps, requests, faults]) list.length = 0;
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
  response.writeHead(failure.status, { "content-type": "application/json", "retry-after-ms": "1" });
  response.end(JSON.stringify(dialect.errorBody(failure)));
}

function countTokens(text: string): number {
  return Math.ceil(text.length / 4);
}
