import { offload } from "../../session/offload.ts";
import { hasFailed } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import { type Checks, compare, type Evidence } from "./compare.ts";
import type { Harness } from "./harness/harness.ts";
import { type Asking, requestedFailures } from "./requested.ts";

type Findings = ReturnType<typeof compare>;

export type Judge = (evidence: Evidence) => Promise<Findings>;

/** Compares in a thread where the logs of failed checks are long, since it reads each of their lines. */
export function judgeFor(job: Pick<Job, "run" | "thread">, harness: Harness): Judge {
  const asking: Asking = { run: { task: job.run.task, requests: job.run.requests }, thread: job.thread };
  return (evidence) => {
    const failed = Object.values<Checks | undefined>({ ...evidence }).flatMap((all) => all?.filter(hasFailed) ?? []);
    const characters = failed.reduce((sum, { log }) => sum + log.length, 0);
    return offload({ compareAsAsked }, characters, evidence, harness, asking);
  };
}

export function compareAsAsked(evidence: Evidence, harness: Harness, asking: Asking): Findings {
  return compare(evidence, harness, requestedFailures(asking));
}
