// The only part of the protocol that the tool host imports as code, so it must stay free of libraries.

export const MAX_MESSAGE_BYTES = 128 * 2 ** 20;

/** Timers fire at once when given more than this. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** The tool host's one argument, as JSON. Paths are as it sees them. */
export interface HostSettings {
  readonly root: string;
  readonly scratch: string;
  readonly home: string;
  readonly ripgrep: readonly [string, ...string[]];
  readonly lifetimeMs: number;
}

/** The parameters of every request. The worker numbers its calls, so that output can name the one it belongs to. */
export interface Call<P> {
  readonly call: number;
  readonly params: P;
  /** Whether anyone is listening for output. */
  readonly stream: boolean;
}

/** What the tool host may send unasked. */
export const NOTIFICATIONS = { ready: "host.ready", output: "call.output" } as const;
