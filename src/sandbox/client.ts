import { setMaxListeners } from "node:events";
import { CancellationTokenSource } from "vscode-jsonrpc/node";
import { z } from "zod";
import { Relay } from "./egress/relay.ts";
import { HostProcess, type Launch } from "./host-process.ts";
import { type Method, type Params, type Result, results } from "./protocol/methods.ts";
import { type Call, NOTIFICATIONS } from "./protocol/wire.ts";
import { type CallOptions, type Egress, type EngineName, type Sandbox, SandboxError } from "./sandbox.ts";

/** Well above the three seconds that the host gives a command between TERM and KILL. */
const CANCEL_WITHIN_MS = 10_000;

const outputNotice = z.object({ call: z.int(), text: z.string() });

interface WayOut {
  readonly egress: Egress | undefined;
  /** The operator's, for its proxy and its extra certificates. */
  readonly env: NodeJS.ProcessEnv;
  /** The names of services, which programs reach without the gate. */
  readonly local?: readonly string[];
}

/** The worker's end of a tool host. An engine only has to say how one is launched. */
export class HostClient implements Sandbox {
  readonly engine: EngineName;
  readonly root: string;
  readonly #host: Promise<HostProcess>;
  /** Settles once commands would find the way out, if there is one. */
  #opened: Promise<void> = Promise.resolve();
  readonly #listeners = new Map<number, CallOptions["onOutput"]>();
  #relay: Relay | undefined;
  #calls = 0;

  constructor(engine: EngineName, root: string, launch: Promise<Launch>, way?: WayOut) {
    this.engine = engine;
    this.root = root;
    this.#host = launch
      .then((how) => this.#connect(how, way))
      .catch((cause: Error) => {
        throw new SandboxError(`The sandbox did not start: ${cause.message}`, { cause });
      });
    // The failure is for whoever calls, and nobody may.
    this.#host.catch(() => {});
  }

  async call<M extends Method>(method: M, params: Params[M], options: CallOptions = {}): Promise<Result<M>> {
    const { signal, onOutput } = options;
    const host = await unlessAborted(this.#host, signal);
    await unlessAborted(host.ready, signal);
    await unlessAborted(this.#opened, signal);
    signal?.throwIfAborted();
    host.gone.throwIfAborted();

    const request: Call<Params[M]> = { call: ++this.#calls, params, stream: onOutput !== undefined };
    const cancellation = new CancellationTokenSource();
    let patience: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      cancellation.cancel();
      patience = setTimeout(() => host.abandon("it did not answer a cancellation"), CANCEL_WITHIN_MS);
    };
    signal?.addEventListener("abort", cancel);
    this.#listeners.set(request.call, onOutput);
    let answer: unknown;
    try {
      answer = await unlessAborted(host.connection.sendRequest(method, request, cancellation.token), host.gone);
    } catch (error) {
      host.gone.throwIfAborted();
      signal?.throwIfAborted();
      throw error;
    } finally {
      clearTimeout(patience);
      signal?.removeEventListener("abort", cancel);
      this.#listeners.delete(request.call);
    }
    const parsed = results[method].safeParse(answer);
    if (!parsed.success) throw new Error(`The sandbox gave a malformed answer to ${method}.`, { cause: parsed.error });
    return parsed.data as Result<M>;
  }

  disconnect(): void {
    this.#relay?.disconnect();
  }

  async close(): Promise<void> {
    const host = await this.#host.catch(() => undefined);
    await host?.close();
  }

  #connect(launch: Launch, way: WayOut | undefined): HostProcess {
    const host = new HostProcess(launch);
    host.connection.onNotification(NOTIFICATIONS.output, (notice: unknown) => {
      const { data } = outputNotice.safeParse(notice);
      if (data) this.#listeners.get(data.call)?.(data.text);
      else host.abandon("it sent malformed output");
    });
    if (way?.egress) {
      this.#relay = new Relay(host, way.egress, way.env);
      this.#opened = unlessAborted(this.#relay.open(this.engine, way.local), host.gone).catch((error: Error) =>
        host.abandon(error.message),
      );
    }
    return host;
  }
}

export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  // A step may have any number of calls under way, and each takes its listener off again.
  if (signal) setMaxListeners(0, signal);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
