import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ErrorCode, McpError, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { ServerError, type Watch } from "./link.ts";

/** What a server may send between one request of ours and the next. */
const MAX_MESSAGES = 10_000;
const MAX_BYTES = 64 * 2 ** 20;

/** One life of a server's connection. Once it is lost, all that waits for it fails with the reason. */
export class Peer {
  // It declares no capability, so a server can use neither the model nor the maintainers.
  readonly client = new Client({ name: "countersign", version: "1" });
  /** Whether the server's tools have to be listed again. */
  stale = true;
  loss: ServerError | undefined;
  readonly #transport: Transport;
  readonly #waiting = new Set<(error: ServerError) => void>();
  readonly #onLoss: (error: ServerError) => void;
  #closed: Promise<void> | undefined;
  #heard = { messages: 0, bytes: 0 };

  constructor(open: (watch: Watch) => Transport, onLoss: (error: ServerError) => void) {
    const heard = (messages: number, bytes: number): void => {
      this.#heard.messages += messages;
      this.#heard.bytes += bytes;
      if (this.#heard.messages > MAX_MESSAGES || this.#heard.bytes > MAX_BYTES)
        this.lose(new ServerError("It flooded the connection."));
    };
    this.#onLoss = onLoss;
    this.#transport = open({ heard, lost: (error) => this.lose(error) });
    this.#transport.onmessage = () => heard(1, 0);
    this.client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      this.stale = true;
    });
  }

  async connect(timeout: number): Promise<void> {
    // The library's own limit does not cover a stream that never opens.
    const timer = setTimeout(() => this.lose(silence(timeout)), timeout);
    await this.ask(() => this.client.connect(this.#transport, { timeout })).finally(() => clearTimeout(timer));
  }

  ask<T>(request: () => Promise<T>): Promise<T> {
    this.#heard = { messages: 0, bytes: 0 };
    return new Promise((resolve, reject) => {
      if (this.loss) return reject(this.loss);
      this.#waiting.add(reject);
      void request()
        .then(resolve, reject)
        .finally(() => this.#waiting.delete(reject));
    });
  }

  lose(error: ServerError): void {
    if (this.loss) return;
    void this.close(error);
    this.#onLoss(error);
  }

  close(why = new ServerError("The connection is closed.")): Promise<void> {
    this.loss ??= why;
    for (const reject of this.#waiting) reject(this.loss);
    this.#closed ??= this.#transport.close().catch(() => {});
    return this.#closed;
  }
}

/** Whether the server understood a request and turned it down, which is no fault of the connection's. */
export function isRefusal(error: unknown): error is McpError {
  return error instanceof McpError && ![ErrorCode.RequestTimeout, ErrorCode.ConnectionClosed].includes(error.code);
}

/** The library's own messages can quote addresses and whole pages. */
export function explain(error: unknown, timeout: number): ServerError {
  if (error instanceof ServerError) return error;
  if (error instanceof McpError) {
    if (error.code !== ErrorCode.RequestTimeout) return new ServerError(error.message);
    return silence((error.data as { maxTotalTimeout?: number } | undefined)?.maxTotalTimeout ?? timeout);
  }
  const status = error instanceof StreamableHTTPError ? (error.code ?? 0) : 0;
  return new ServerError(`It answered with ${status > 0 ? `status ${status}` : "something other than MCP"}.`);
}

function silence(ms: number): ServerError {
  return new ServerError(`It did not answer within ${ms / 1000} s.`);
}
