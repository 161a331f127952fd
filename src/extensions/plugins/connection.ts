import { addAbortListener } from "node:events";
import { CancellationTokenSource, createMessageConnection, StreamMessageWriter } from "vscode-jsonrpc/node";
import { z } from "zod";
import type { Channel } from "../../sandbox/channel.ts";
import { BoundedReader } from "../../sandbox/reader.ts";
import type { Requests } from "./protocol.ts";

const LAST_WORDS_CHARS = 300;
const answerSchema = z.object({ value: z.unknown().optional(), threw: z.string().optional() });

/** `broke` says why the runner is gone. */
export type Answer = z.output<typeof answerSchema> & { readonly broke?: string };

export interface Patience {
  readonly ms: number;
  readonly signal?: AbortSignal;
}

/** The line to one runner, which ends at the runner's first fault. */
export interface Connection {
  readonly broken: string | undefined;
  /** Rejects only with the signal's reason. */
  ask<Name extends keyof Requests>(name: Name, params: Requests[Name], patience: Patience): Promise<Answer>;
  close(): Promise<void>;
}

export function connect(channel: Channel): Connection {
  const reader = new BoundedReader(channel.stdout);
  const rpc = createMessageConnection(reader, new StreamMessageWriter(channel.stdin));
  const waiting = new Map<(answer: Answer) => void, { readonly name: string; readonly timer: NodeJS.Timeout }>();
  let broken: string | undefined;

  async function end(why: string): Promise<void> {
    broken ??= why;
    for (const settle of waiting.keys()) settle({ broke: broken });
    rpc.dispose();
    await channel.kill();
  }
  reader.onError(() => void end("it wrote too much, or something that is no answer"));
  void channel.ended.then(({ exitCode, stderr }) => {
    const lastWords = stderr.trim().split("\n").at(-1)?.slice(-LAST_WORDS_CHARS);
    return end(
      `its process ended${exitCode === null ? "" : ` with code ${exitCode}`}${lastWords && ` (${lastWords})`}`,
    );
  });
  rpc.listen();

  return {
    get broken() {
      return broken;
    },
    async ask(name, params, { ms, signal }) {
      signal?.throwIfAborted();
      if (broken) return { broke: broken };
      const cancellation = new CancellationTokenSource();
      let settle: (answer: Answer) => void = () => {};
      const timer = setTimeout(() => {
        // A tool may hold up the whole process, as `execSync` does, so the time of other requests starts after it.
        if (name !== "execute" && [...waiting.values()].some((other) => other.name === "execute")) return;
        const why = `it gave no answer within ${ms / 1000} s`;
        // Before the others, so that this request takes the blame.
        settle({ broke: why });
        void end(why);
      }, ms);
      let listener: Disposable | undefined;
      try {
        return await new Promise<Answer>((resolve, reject) => {
          settle = resolve;
          waiting.set(settle, { name, timer });
          listener =
            signal &&
            addAbortListener(signal, () => {
              if (!broken) cancellation.cancel();
              reject(signal.reason);
            });
          rpc
            .sendRequest(name, params, cancellation.token)
            .then((answer) => resolve(answerSchema.parse(answer)))
            .catch(() => end("it gave an answer that cannot be read"));
        });
      } finally {
        clearTimeout(timer);
        waiting.delete(settle);
        if (name === "execute")
          for (const other of waiting.values()) if (other.name !== "execute") other.timer.refresh();
        listener?.[Symbol.dispose]();
      }
    },
    close: () => end("it was closed"),
  };
}
