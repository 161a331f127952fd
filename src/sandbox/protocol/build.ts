import { z } from "zod";
import { processResults } from "./process.ts";

/** The steps of an image build. They need a tool host that runs as root. Users are written as in a Dockerfile. */
export interface BuildParams {
  /** `env` is taken as it is, and laid over the variables that lead to the gate. A missing `cwd` is made. */
  "build.run": { command: readonly string[]; user: string; cwd: string; env: Readonly<Record<string, string>> };
  /** As COPY does it. `sources` lie below `root`. `target` is a folder if it ends in a slash. */
  "build.copy": {
    root: string;
    sources: readonly string[];
    target: string;
    owner?: string;
    mode?: string;
    /** Unpacks tar archives, as ADD does. */
    unpack?: boolean;
  };
}

export const buildResults = {
  "build.run": processResults["process.run"],
  "build.copy": z.null(),
};
