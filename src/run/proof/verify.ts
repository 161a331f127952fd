import { join } from "node:path";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { Stage } from "../../git/types.ts";
import type { Subject } from "../../session/comparison.ts";
import { hasFailed, verificationOf } from "../../session/proof.ts";
import { removeFolder } from "../folder.ts";
import type { Job } from "../job.ts";
import { unlessDiskFills } from "../setback.ts";
import { openWorkspace } from "../workspace.ts";
import { baseResults } from "./base-results.ts";
import type { Checks } from "./compare.ts";
import { runChecks } from "./run-checks.ts";

/** For starting the sandbox and laying the tree out, beside the commands' own time. */
const GRACE_MS = 15 * 60_000;

export interface Trial {
  readonly stage: Stage;
  readonly tree: string;
  readonly subject: Subject;
  /** Set for the base, whose results other runs can use. */
  readonly commit?: string;
}

/**
 * Runs the checks on a tree, in a sandbox that no agent has been in, unless their results are known.
 * The commands are journalled together: a later one may need what an earlier one built, so half a result is no use.
 */
export async function verifyTree(job: Job, trial: Trial, signal: AbortSignal): Promise<Checks> {
  const { tree, subject, commit } = trial;
  const known = await journalledChecks(job, tree);
  if (known) return known;

  const cache = commit ? baseResults(job, commit) : undefined;
  const cached = await cache?.find(unpack);
  const run = (): Promise<Checks> => runInSandbox(job, trial, signal);
  const checks = cached ?? (await unlessDiskFills(job, job.folder, run, (results) => results.some(hasFailed)));
  const packed = await promisify(gzip)(JSON.stringify(checks));
  // A failed install, or a command that was cut off, may say more of the moment than of the commit.
  const lasting = checks.every(
    (check) => !hasFailed(check) || (check.phase === "verify" && check.exitCode && !check.timedOut),
  );
  if (!cached && lasting) await cache?.keep(packed);

  const details = `checks-${job.run.id}-${tree}`;
  await job.session.journal.putBlob(details, packed);
  await job.session.record({
    type: "tree.verified",
    tree,
    subject,
    details,
    checks: checks.map(({ log: _, results: __, ...check }) => check),
    ...(cached && { reused: true }),
  });
  return checks;
}

/** The whole results of a tree that this run has checked. */
export async function journalledChecks({ run, session }: Job, tree: string): Promise<Checks | undefined> {
  const details = verificationOf(run, tree)?.details;
  return details ? unpack(await session.journal.getBlob(details)) : undefined;
}

async function runInSandbox(job: Job, { stage, tree, commit }: Trial, signal: AbortSignal): Promise<Checks> {
  const { config, environment, start } = job;
  signal.throwIfAborted();
  const folder = join(job.folder, `verify-${tree}`);
  const limitMs = Math.ceil(config.budget.minutes * 60_000);
  const deadline = Date.now() + limitMs;
  try {
    const workspace = await openWorkspace(job, {
      folder,
      // Without a change, a fork's files would be laid over the default branch's build.
      change: commit === start.commit && !start.fork ? undefined : { stage, tree },
      lifetimeMs: limitMs + GRACE_MS,
      signal,
      timeLeftMs: () => deadline - Date.now(),
    });
    return await runChecks(workspace, environment.verify).finally(workspace.close);
  } finally {
    await removeFolder({ folder, log: job.log });
  }
}

async function unpack(bytes: Uint8Array): Promise<Checks> {
  return JSON.parse((await promisify(gunzip)(bytes)).toString());
}
