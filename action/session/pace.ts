/** How long a job waits for each thing, in milliseconds. */
export interface Pace {
  /** Between two saves by a holder, at most. */
  readonly heartbeatMs: number;
  /** For a save that nothing waits on, in case another comes first. */
  readonly coalesceMs: number;
  /** For a held ref to change, before its holder counts as dead. */
  readonly staleMs: number;
  /** Between two looks at a ref that another job holds. */
  readonly watchMs: number;
  /** Between two looks at the threads. A workflow's token has a thousand requests an hour. */
  readonly pollMs: number;
  /** Before the second attempt at something that failed. It doubles three times. */
  readonly retryMs: number;
}

export const PACE: Pace = {
  heartbeatMs: 20_000,
  coalesceMs: 2_000,
  staleMs: 90_000,
  watchMs: 3_000,
  pollMs: 15_000,
  retryMs: 2_000,
};
