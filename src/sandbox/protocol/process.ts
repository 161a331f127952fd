import { z } from "zod";
import type { Variables } from "./wire.ts";

export interface ProcessParams {
  /** Runs one command line in a fresh shell and process group, with no input and merged output. */
  "process.run": {
    command: string;
    cwd?: string;
    /** For this command alone, laid over the sandbox's and expanded like them. */
    variables?: Variables;
    timeoutMs: number;
    maxLines: number;
    maxBytes: number;
  };
  /** Says what keeps each of the sandbox's limits. */
  "process.limits": Record<string, never>;
}

/** The tool host's watch looks a few times a second, so a program can pass a limit for a moment. */
const keeper = z.enum(["kernel", "watch", "nothing"]);

export const processResults = {
  "process.limits": z.object({ memory: keeper, cpus: keeper, processes: keeper, disk: keeper }),
  "process.run": z.object({
    /** `null` when a signal ended it. */
    exitCode: z.int().nullable(),
    timedOut: z.boolean(),
    /** The end of the output, within `maxLines` and `maxBytes`. */
    output: z.string(),
    /** Set when `output` was cut: the file in the scratch folder that has all of it. */
    savedTo: z.string().optional(),
  }),
};
