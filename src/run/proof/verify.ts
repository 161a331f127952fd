import { join } from "node:path";
import { judge } from "../../agent/ask.ts";
import { Doorman } from "../../agent/doorman.ts";
import type { Stage } from "../../git/types.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import { type Check, failureOf, type Verification, verificationOf } from "../../session/proof.ts";
import { primaryPolicy } from "../assemble.ts";
import { removeFolder } from "../folder.ts";
import type { Job } from "../job.ts";
import { consultCache, HalfRestored, withoutCache } from "../setup/cache.ts";
import { asText, cachedSteps, checkOutFork, OUTPUT, trustedCommit } from "../setup/commands.ts";
import { isManifest } from "../setup/paths.ts";

/** For starting the sandbox and laying the tree out, beside the commands' own time. */
const GRACE_MS = 15 * 60_000;

interface Bench {
  readonly job: Job;
  readonly sandbox: Sandbox;
  readonly doorman: Doorman;
  readonly signal: AbortSignal;
  readonly deadline: number;
}

/**
 * Runs `verify` on a tree of the stage, in a sandbox that no agent has been in, unless the journal has the result.
 * The commands are journalled together: a later one may need what an earlier one built, so half a result is no use.
 */
export async function verifyTree(job: Job, stage: Stage, tree: string, signal: AbortSignal): Promise<Verification> {
  const { run, session, config, mirror, engine } = job;
  const known = verificationOf(run, tree);
  if (known) return known;

  signal.throwIfAborted();
  const workspace = join(job.folder, `verify-${tree}`);
  await mirror.checkout(trustedCommit(job.start), workspace);
  const policy = primaryPolicy(job);
  const doorman = new Doorman((need) => judge({ policy, session, run }, need));
  const limitMs = Math.ceil(config.budget.minutes * 60_000);
  const sandbox = engine.start({
    workspace,
    borrowed: [mirror.objects],
    image: config.image,
    label: run.id,
    lifetimeMs: limitMs + GRACE_MS,
    egress: { admits: (host) => doorman.admits(host), private: config.egress.private },
  });
  try {
    const checks = await runChecks({ job, sandbox, doorman, signal, deadline: Date.now() + limitMs }, stage, tree);
    await session.record({ type: "tree.verified", tree, checks });
    return { tree, checks };
  } catch (error) {
    if (!(error instanceof HalfRestored)) throw error;
  } finally {
    await sandbox.close();
    await removeFolder({ folder: workspace, log: job.log });
  }
  return verifyTree(withoutCache(job), stage, tree, signal);
}

async function runChecks(bench: Bench, stage: Stage, tree: string): Promise<Check[]> {
  const { job, sandbox, doorman, signal } = bench;
  const { config, start, run } = job;
  const checks: Check[] = [];
  async function runAll(phase: Check["phase"], commands: readonly string[]): Promise<{ passed: boolean }> {
    for (const command of commands) {
      checks.push(await runCheck(bench, phase, command));
      if (failureOf({ checks })) return { passed: false };
    }
    sandbox.disconnect();
    return { passed: true };
  }

  const { restored, save } = await consultCache(job, { ...bench, commit: trustedCommit(start) });
  if (restored) checks.push(...cachedSteps(config.setup, restored).map((step): Check => ({ phase: "setup", ...step })));
  const setup = restored ?? (await doorman.duringSetup(() => runAll("setup", config.setup)));
  if (failureOf({ checks })) return checks;
  await save?.(setup.hosts);
  await checkOutFork(sandbox, start, signal);
  const pack = Buffer.from(await stage.pack([tree], [start.commit])).toString("base64");
  await sandbox.call("snapshot.restore", { tree, packs: [pack] }, { signal });

  const edits = config.setup.length > 0 ? await stage.edits(trustedCommit(start), tree) : [];
  if (edits.some(({ path }) => isManifest(path))) {
    // The change's install scripts run now, so the network is no wider than trusted code showed a need for.
    const reached = new Set([...setup.hosts, ...run.all("setup.finished").flatMap(({ hosts }) => hosts ?? [])]);
    const again = await doorman.duringSetup(() => runAll("reinstall", config.setup), reached);
    if (!again.passed) return checks;
    // An installer may have rewritten the lockfile.
    await sandbox.call("snapshot.restore", { tree, packs: [] }, { signal });
  }
  await runAll("verify", config.verify);
  return checks;
}

async function runCheck(bench: Bench, phase: Check["phase"], command: string): Promise<Check> {
  const { sandbox, doorman, signal, deadline } = bench;
  const began = Date.now();
  const { exitCode, timedOut, output } = await sandbox
    .call("process.run", { command, timeoutMs: Math.max(deadline - began, 1), ...OUTPUT }, { signal })
    .catch((error) => {
      // A command that takes its sandbox down has failed. A sandbox that never started says nothing of the tree.
      if (signal.aborted || phase === "setup" || !(error instanceof SandboxError)) throw error;
      return { exitCode: null, timedOut: false, output: error.message };
    });
  const refused = doorman.takeRefused();
  const note = refused.length > 0 ? `\n[Connections to ${refused.join(", ")} were refused.]` : "";
  return {
    phase,
    command,
    exitCode,
    ...(timedOut && { timedOut }),
    output: asText(output) + note,
    ms: Date.now() - began,
  };
}
