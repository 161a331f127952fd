import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import type { Ending, Program } from "./protocol/channels.ts";
import type { Sandbox } from "./sandbox.ts";

/** A program in the sandbox. Neither stream ever fails: whatever goes wrong ends `stdout`, and `ended` says why. */
export interface Channel {
  readonly stdin: Writable;
  /** A program that writes faster than this is read has to wait. */
  readonly stdout: Readable;
  /** Resolves once `stdout` has been read to its end, or the program is killed. */
  readonly ended: Promise<Ending>;
  /** Ends the program and its children. So does closing the sandbox. */
  kill(): Promise<void>;
}

/** Starts a long-lived program in the sandbox, to talk to over its standard streams. */
export function spawnIn(sandbox: Pick<Sandbox, "call">, program: Program): Channel {
  const id = randomUUID();
  const opened = sandbox.call("channel.open", { id, program });
  // The reader reports it, if there is one.
  opened.catch(() => {});
  let end: (ending: Ending) => void;
  const ended = new Promise<Ending>((resolve) => {
    end = resolve;
  });
  let killed = false;

  async function* output(): AsyncGenerator<Buffer> {
    try {
      await opened;
      while (!killed) {
        const next = await sandbox.call("channel.read", { id });
        if (!("data" in next)) return end(next);
        yield Buffer.from(next.data, "base64");
      }
    } catch (error) {
      end({ exitCode: null, stderr: (error as Error).message });
    }
  }
  const send = (data: string | undefined, done: () => void): void =>
    void opened
      .then(() => sandbox.call("channel.write", { id, data }))
      .catch(() => {})
      .then(() => done());

  return {
    stdin: new Writable({
      write: (chunk: Buffer, _, done) => send(chunk.toString("base64"), done),
      final: (done) => send(undefined, done),
    }),
    stdout: Readable.from(output(), { objectMode: false }),
    ended,
    async kill() {
      killed = true;
      end({ exitCode: null, stderr: "" });
      await opened.then(() => sandbox.call("channel.kill", { id })).catch(() => {});
    },
  };
}
