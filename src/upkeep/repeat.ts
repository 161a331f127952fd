import type { Log } from "../run/ports.ts";

/** How long a sweep that is under way may hold up a shutdown. Each can be cut off anywhere. */
const CLOSING_MS = 2_000;

export interface Repeating {
  /** Has the next round begin within this time, or that long after the one under way. */
  within(milliseconds: number): void;
  close(): Promise<void>;
}

export interface Schedule {
  /** What is swept, for the log. */
  readonly name: string;
  readonly firstMs: number;
  readonly everyMs: number;
}

/** Runs `round` again and again, never twice at once. A failure is logged. */
export function repeat(
  { name, firstMs, everyMs }: Schedule,
  log: Log,
  round: (signal: AbortSignal) => Promise<unknown>,
): Repeating {
  const closing = new AbortController();
  let running: Promise<unknown> | undefined;
  let timer: NodeJS.Timeout | undefined;
  let dueAt = Number.POSITIVE_INFINITY;
  let pauseMs = everyMs;

  function within(milliseconds: number): void {
    if (running) pauseMs = Math.min(pauseMs, milliseconds);
    if (running || closing.signal.aborted || performance.now() + milliseconds >= dueAt) return;
    dueAt = performance.now() + milliseconds;
    clearTimeout(timer);
    timer = setTimeout(run, milliseconds).unref();
  }

  async function run(): Promise<void> {
    dueAt = Number.POSITIVE_INFINITY;
    pauseMs = everyMs;
    running = round(closing.signal).catch((err: unknown) => {
      if (!closing.signal.aborted) log.warn({ err, sweep: name }, "A sweep failed, and will be repeated");
    });
    await running;
    running = undefined;
    within(pauseMs);
  }

  within(Math.min(firstMs, everyMs));
  return {
    within,
    async close() {
      closing.abort();
      clearTimeout(timer);
      await Promise.race([running, new Promise((resolve) => (timer = setTimeout(resolve, CLOSING_MS)))]);
      clearTimeout(timer);
    },
  };
}
