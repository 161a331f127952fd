import { z } from "zod";

/** A tool as a script knows it: `tools.<server>.<name>`. */
export interface Listing {
  readonly server: string;
  readonly name: string;
  /** Its description and its signature. */
  readonly text: string;
}

/** The first line that the interpreter reads. Each later line is the `Settled[]` for the calls it last sent. */
export interface Job {
  readonly code: string;
  readonly listings: readonly Listing[];
  /** What `Date` shows, and the seed of `Math.random`. */
  readonly now: number;
  readonly memoryBytes: number;
  readonly logChars: number;
}

export interface Settled {
  readonly failed: boolean;
  readonly output: string;
}

/** A line that the interpreter writes. `tool` is an index into the listings. */
export const report = z.union([
  z.object({ log: z.string() }),
  z.object({ calls: z.array(z.object({ tool: z.int(), input: z.looseObject({}) })).min(1) }),
  z.object({ value: z.string() }),
  z.object({ error: z.string() }),
]);
export type Report = z.infer<typeof report>;
