import type { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { AbstractMessageReader, type DataCallback, type Disposable, Message } from "vscode-jsonrpc/node";
import { MAX_MESSAGE_BYTES, NOTIFICATIONS } from "./protocol/wire.ts";

/** What a sender may say. */
export interface Dialect {
  /** Matches a whole header, and captures the body's length. */
  readonly header: RegExp;
  readonly maxHeaderBytes: number;
  /** Throws to end the reading. */
  admit(message: Message, bytes: number): void;
}

const TOOL_HOST: Dialect = {
  header: /^Content-Length: ([1-9]\d{0,14})\r\n\r\n/,
  maxHeaderBytes: 40,
  admit(message) {
    const known = Message.isNotification(message) && Object.values<string>(NOTIFICATIONS).includes(message.method);
    const answer = Message.isResponse(message) && !("method" in message);
    if (!known && !answer) throw new Error("it sent a message that is not in the protocol");
  },
};

/**
 * Reads from a program that the repository's code may have taken over. The library's own reader would buffer
 * a message of any size and queue any number of them.
 */
export class BoundedReader extends AbstractMessageReader {
  readonly #source: Readable;
  readonly #dialect: Dialect;

  constructor(source: Readable, dialect = TOOL_HOST) {
    super();
    this.#source = source;
    this.#dialect = dialect;
  }

  listen(deliver: DataCallback): Disposable {
    this.#read(deliver).catch((error) => {
      // The cause is told first, or the end of the stream would be taken for it.
      this.fireError(error);
      this.#source.destroy();
    });
    return { dispose: () => this.#source.destroy() };
  }

  async #read(deliver: DataCallback): Promise<void> {
    for await (const body of bodies(this.#source.iterator({ destroyOnReturn: false }), this.#dialect)) {
      const message: Message = JSON.parse(body.toString());
      this.#dialect.admit(message, body.length);
      deliver(message);
      // The connection handles one message a turn. Keeping to its pace leaves a flood in the sender's pipe.
      await setImmediate();
    }
  }
}

async function* bodies(source: AsyncIterable<Buffer>, dialect: Dialect): AsyncGenerator<Buffer> {
  let header = "";
  let body: Buffer | undefined;
  let filled = 0;
  for await (let chunk of source) {
    while (chunk.length > 0) {
      if (body) {
        const copied = chunk.copy(body, filled);
        chunk = chunk.subarray(copied);
        filled += copied;
        if (filled < body.length) break;
        yield body;
        body = undefined;
        continue;
      }
      const text = header + chunk.toString("latin1", 0, dialect.maxHeaderBytes);
      const match = dialect.header.exec(text);
      if (!match) {
        if (text.length >= dialect.maxHeaderBytes) throw new Error("it sent something that is not a message");
        header = text;
        break;
      }
      const length = Number(match[1]);
      if (length > MAX_MESSAGE_BYTES) throw new Error(`it sent a message above ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`);
      chunk = chunk.subarray(match[0].length - header.length);
      header = "";
      body = Buffer.allocUnsafe(length);
      filled = 0;
    }
  }
}
