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
}

export const processResults = {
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
