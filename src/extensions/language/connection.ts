import { addAbortListener } from "node:events";
import {
  CancellationTokenSource,
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ResponseError,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import type { Channel } from "../../sandbox/channel.ts";
import { BoundedReader } from "../../sandbox/reader.ts";
import { ToolError } from "../../tools/tool.ts";
import { lastWords } from "./limits.ts";

/** What a server may send between two of our requests or notices. */
const FLOOD = { messages: 20_000, bytes: 128 * 2 ** 20 };
const HEADER = /^(?:Content-Type:.*\r\n)?Content-Length: *([1-9]\d{0,14})\r\n(?:Content-Type:.*\r\n)?\r\n/i;

/** A server did not do what was asked. The message completes a sentence that starts with its name. */
export class ServerFault extends ToolError {
  readonly kind: "gone" | "late" | "refused";

  constructor(kind: ServerFault["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

/** For a request that a server is free to turn down. */
export function unlessRefusal(error: unknown): never[] {
  if (error instanceof ServerFault && error.kind === "refused") return [];
  throw error;
}

export interface Listener {
  /** Answers a request of the server's. `undefined` says that it is not supported. */
  asked(method: string, params: unknown): unknown;
  told(method: string, params: unknown): void;
  /** Called once, unless the connection is closed first. */
  broke(why: string): void;
}

/** The line to one language server. */
export class Connection {
  readonly #channel: Channel;
  readonly #listener: Listener;
  readonly #rpc: MessageConnection;
  #heard = { messages: 0, bytes: 0 };
  #ended = false;

  constructor(channel: Channel, listener: Listener) {
    this.#channel = channel;
    this.#listener = listener;
    const reader = new BoundedReader(channel.stdout, {
      header: HEADER,
      maxHeaderBytes: 200,
      admit: (_, bytes) => {
        this.#heard.bytes += bytes;
        if (++this.#heard.messages > FLOOD.messages || this.#heard.bytes > FLOOD.bytes) {
          throw new Error("it sent a flood of messages");
        }
      },
    });
    reader.onError((error) => this.fail(error instanceof SyntaxError ? "it sent invalid JSON" : error.message));
    void channel.ended.then(({ exitCode, stderr }) =>
      this.fail(`its process ended${exitCode === null ? "" : ` with code ${exitCode}`}${lastWords(stderr)}`),
    );
    this.#rpc = createMessageConnection(reader, new StreamMessageWriter(channel.stdin));
    this.#rpc.onNotification((method, params) => listener.told(method, params));
    this.#rpc.onRequest((method, params) => {
      const answer = listener.asked(method, params);
      return answer === undefined ? new ResponseError(ErrorCodes.MethodNotFound, "Not supported.") : answer;
    });
    this.#rpc.listen();
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** It does not wait, since a server that hangs does not read. */
  tell(method: string, params: object): void {
    if (this.#ended) return;
    this.#heard = { messages: 0, bytes: 0 };
    this.#rpc.sendNotification(method, params).catch(() => {});
  }

  /** Rejects with a `ServerFault`, or the signal's reason. */
  ask(method: string, params: object, ms: number, signal: AbortSignal): Promise<unknown> {
    this.#heard = { messages: 0, bytes: 0 };
    return this.#request(method, params, ms, signal);
  }

  /** Resolves once the server has turned down a request, as the protocol has it do. It is no excuse for a flood. */
  async ping(ms: number, signal: AbortSignal): Promise<void> {
    await this.#request("$/ping", {}, ms, signal).catch(unlessRefusal);
  }

  async #request(method: string, params: object, ms: number, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    const gone = new ServerFault("gone", "has stopped");
    if (this.#ended) throw gone;
    const cancellation = new CancellationTokenSource();
    let timer: NodeJS.Timeout | undefined;
    let listener: Disposable | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const giveUp = (reason: unknown): void => {
          if (!this.#ended) cancellation.cancel();
          reject(reason);
        };
        timer = setTimeout(() => giveUp(new ServerFault("late", `gave no answer within ${ms / 1000} s`)), ms);
        listener = addAbortListener(signal, () => giveUp(signal.reason));
        this.#rpc.sendRequest(method, params, cancellation.token).then(resolve, (error) => {
          const refusal = error.code === ErrorCodes.MethodNotFound ? "does not support" : "failed at";
          reject(this.#ended ? gone : new ServerFault("refused", `${refusal} ${method}`));
        });
      });
    } finally {
      clearTimeout(timer);
      listener?.[Symbol.dispose]();
    }
  }

  fail(why: string): void {
    if (this.#ended) return;
    void this.close();
    this.#listener.broke(why);
  }

  async close(): Promise<void> {
    this.#ended = true;
    this.#rpc.dispose();
    await this.#channel.kill();
  }
}
