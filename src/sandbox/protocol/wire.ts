// The only part of the protocol that the tool host imports as code, so it must stay free of libraries.
import { Duplex } from "node:stream";

export const MAX_MESSAGE_BYTES = 128 * 2 ** 20;

/** Timers fire at once when given more than this. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** A value may name `$HOME`, `$PATH` or an earlier variable, which is put in as text. */
export type Variables = Readonly<Record<string, string>>;

/** The tool host's one argument, as JSON. Paths are as it sees them. */
export interface HostSettings {
  readonly root: string;
  readonly scratch: string;
  readonly home: string;
  readonly ripgrep: readonly [string, ...string[]];
  /** How Node is started, where that takes more than its path. */
  readonly node?: readonly string[];
  /** Texts to put in the home, by path. */
  readonly files?: Readonly<Record<string, string>>;
  readonly variables?: Variables;
  /** Set where services share the sandbox's localhost. */
  readonly sharesNetwork?: boolean;
  readonly limits: Limits;
  readonly lifetimeMs: number;
}

/** The tool host keeps those that the kernel does not. Sizes are in bytes. */
export interface Limits {
  readonly memory: number;
  readonly cpus: number;
  readonly processes: number;
  readonly disk: number;
  /** Where the sandbox can write. */
  readonly folders: readonly string[];
  /** Set in a person's own checkout, where no file is deleted to make room. */
  readonly keepsFiles?: boolean;
  /** Whether every process in sight is the sandbox's. Otherwise only the tool host's descendants are. */
  readonly ownProcesses: boolean;
}

/** Each sandbox may take three quarters of the room that the others leave it, so some always stays free. */
export function isOverDiskShare(written: number, room: number): boolean {
  return written > 3 * room;
}

/** The parameters of every request. The worker numbers its calls, so that output can name the one it belongs to. */
export interface Call<P> {
  readonly call: number;
  readonly params: P;
  /** Whether anyone is listening for output. */
  readonly stream: boolean;
}

/** The request that gives a sandbox its way out. It comes before any call, or never. */
export const OPEN_EGRESS = "egress.open";

export interface EgressSettings {
  /** The first of the ports where the way out listens, one for each of `CLIENTS`. Any free ones, if absent. */
  readonly port?: number;
  /** Hosts that programs should reach without the gate. */
  readonly direct: readonly string[];
  /** PEM, for each kind of program to trust beside the usual roots. May be empty. */
  readonly certificates: Readonly<Record<Client, string>>;
  readonly tools?: ToolSettings;
}

/** Each kind of program is pointed at a port of its own. That only sorts their requests: any program can use any. */
export const CLIENTS = ["other", "jvm", "git"] as const;
export type Client = (typeof CLIENTS)[number];

/** What points package managers and git at the gate's read-only routes. It holds no secret. */
export interface ToolSettings {
  readonly variables?: Readonly<Record<string, string>>;
  /** Text to add to files, by their paths from the home. */
  readonly files?: Readonly<Record<string, string>>;
  /** Origins whose git requests go to git's own port. */
  readonly gitOrigins?: readonly string[];
  /** Routes on the worker's loopback. Programs use no proxy for those, so the same port here leads to the gate. */
  readonly forwards?: readonly Forward[];
}

export interface Forward {
  readonly host: string;
  readonly port: number;
  readonly client: Client;
}

/** Whose a new connection is. With `authority`, it is as if it had begun with CONNECT for that host and port. */
export interface Opening {
  readonly client?: Client;
  readonly authority?: string;
}

/** What the tool host may send unasked. */
export const NOTIFICATIONS = { ready: "host.ready", output: "call.output", tunnel: "egress.frame" } as const;

export const MAX_CHUNK_BYTES = 2 ** 16;

/**
 * The tunnel carries many connections over the one pipe. Only the tool host sends `open`. Each `data` waits for its
 * `ack`, so a connection has one chunk under way in each direction.
 * `end` finishes one direction and `reset` drops both.
 */
export type Frame =
  | ({ readonly id: number; readonly kind: "open" } & Opening)
  | { readonly id: number; readonly kind: "ack" | "end" | "reset" }
  | { readonly id: number; readonly kind: "data"; readonly base64: string };

/** One end of one connection. */
export class Channel extends Duplex {
  readonly #id: number;
  readonly #send: (frame: Frame) => void;
  #onAck: (() => void) | undefined;
  #owesAck = false;
  #peerEnded = false;
  #peerReset = false;

  constructor(id: number, send: (frame: Frame) => void) {
    super();
    this.#id = id;
    this.#send = send;
  }

  /** Says whether the other end kept to the protocol. */
  receive(frame: Frame): boolean {
    switch (frame.kind) {
      case "open":
        return false;
      case "data":
        if (this.#owesAck || this.#peerEnded) return false;
        this.#owesAck = true;
        if (this.push(Buffer.from(frame.base64, "base64"))) this._read();
        return true;
      case "ack": {
        const proceed = this.#onAck;
        this.#onAck = undefined;
        proceed?.();
        return proceed !== undefined;
      }
      case "end":
        this.#peerEnded = true;
        this.push(null);
        return true;
      case "reset":
        this.#peerReset = true;
        this.destroy();
        return true;
    }
  }

  override _read(): void {
    if (!this.#owesAck) return;
    this.#owesAck = false;
    this.#send({ id: this.#id, kind: "ack" });
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (chunk.length === 0) {
      done();
      return;
    }
    this.#onAck = () => this._write(chunk.subarray(MAX_CHUNK_BYTES), encoding, done);
    this.#send({ id: this.#id, kind: "data", base64: chunk.toString("base64", 0, MAX_CHUNK_BYTES) });
  }

  override _final(done: () => void): void {
    this.#send({ id: this.#id, kind: "end" });
    done();
  }

  override _destroy(_error: Error | null, done: () => void): void {
    if (!this.#peerReset && !finished(this)) this.#send({ id: this.#id, kind: "reset" });
    done();
  }
}

/** Joins two connections. Either may finish its direction alone; one that breaks takes the other with it. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on("error", () => to.destroy());
    from.on("close", () => finished(from) || to.destroy());
    from.pipe(to);
  }
}

function finished(connection: Duplex): boolean {
  return connection.readableEnded && connection.writableFinished;
}
