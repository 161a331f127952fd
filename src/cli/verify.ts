import { createHash } from "node:crypto";
import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { indexedFiles } from "../config/files/indexed.ts";
import type { Environment } from "../environment/environment.ts";
import { resolveEnvironment } from "../environment/resolve.ts";
import { checkGit } from "../git/check.ts";
import { openMirror } from "../git/mirror.ts";
import { copyWorkingTree } from "../git/working-copy.ts";
import { removeFolder } from "../run/folder.ts";
import type { Log } from "../run/ports.ts";
import { type FullCheck, resultsOf } from "../run/proof/compare.ts";
import { countRun } from "../run/proof/results/results.ts";
import { tipOf } from "../run/publish/branches.ts";
import { rehearse } from "../run/rehearse.ts";
import { selectEngine } from "../sandbox/engines.ts";
import type { TestCounts } from "../session/comparison.ts";
import { describeEnding, failureOf } from "../session/proof.ts";
import { describeCounts } from "../session/proof-text.ts";
import { stateFolder } from "../session/state-folder.ts";
import { openCheckout } from "./checkout.ts";
import { asUsageError, EXIT } from "./exit.ts";
import { engineChoice } from "./operator.ts";
import { showCommands } from "./progress.ts";
import { interruption } from "./signals.ts";
import { printable } from "./terminal.ts";

export interface VerifyOptions {
  readonly dir: string;
  readonly sandbox?: string;
  readonly json?: boolean;
}

const NO_CHECKS =
  "No checks were found. Name them under `verify` in .github/agent.yml, or see `countersign explain environment`.";

const say = (text: string): void => console.error(printable(text));
const warn = ({ err }: { err?: Error }, message: string): void => say(err ? `${message}: ${err.message}` : message);
const log: Log = { info() {}, warn, error: warn };

/** `countersign verify`. The result goes to standard output, and progress to standard error. */
export async function verify(options: VerifyOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const { folder, config } = await openCheckout(options, env);
  const signal = interruption();
  await checkGit();
  const choice = engineChoice(options.sandbox, env);
  const engine = await selectEngine(choice, { image: config.fallbackImage, env, signal }).catch(asUsageError);

  const kept = join(stateFolder(env), "verify", createHash("sha256").update(folder).digest("hex").slice(0, 16));
  await mkdir(kept, { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(kept, "run-"));
  try {
    const url = join(scratch, "origin.git");
    const { branch, origin } = await copyWorkingTree(folder, url, env);
    const mirror = await openMirror({ folder: join(kept, "mirror.git"), url, token: async () => "", env });
    const commit = `${await tipOf(mirror, branch)}`;
    const environment = await resolveEnvironment(config, indexedFiles(mirror.files(commit)));
    if (environment.verify.length === 0) {
      for (const note of environment.notes) say(note);
      return conclude(options, { environment, engine: engine.name, checks: [], notes: environment.notes });
    }

    say(`Building the environment, ${engine.name === "none" ? "with no sandbox" : `in ${engine.name}`}.`);
    const start = { policy: commit, commit, branch };
    const notes: string[] = [];
    const onNote = (text: string): void => {
      notes.push(text);
      say(text);
    };
    const checks = await rehearse(
      {
        config,
        environment,
        engine,
        mirror,
        start,
        log,
        checkout: { folder, origin },
        setupCache: join(kept, "setup-cache"),
      },
      { folder: scratch, signal, watcher: showCommands(process.stderr), onNote },
    );
    return conclude(options, { environment, engine: engine.name, checks, notes });
  } finally {
    await removeFolder({ folder: scratch, log });
  }
}

interface Report {
  readonly environment: Environment;
  readonly engine: string;
  readonly checks: readonly FullCheck[];
  readonly notes: readonly string[];
}

function conclude({ json }: VerifyOptions, report: Report): number {
  const results = resultsOf(report.checks);
  const tests = results && { passed: results.passed, failed: results.failed, skipped: results.skipped };
  const problem = problemOf(report, tests);
  const count = report.environment.verify.length;
  const verdict = problem ?? (count === 1 ? "The check passed." : `All ${count} checks passed.`);
  const summary = tests ? `${verdict} Tests: ${describeCounts(tests)}.` : verdict;
  const checks = report.checks.map(({ log: _, results: __, ...check }) => check);
  console.log(
    json ? JSON.stringify({ passed: !problem, summary, tests, ...report, checks }, null, 2) : printable(summary),
  );
  return problem ? EXIT.failed : EXIT.finished;
}

function problemOf({ environment, checks }: Report, tests: TestCounts | undefined): string | undefined {
  const failure = failureOf({ checks });
  if (failure) return `Failed: ${failure.command} ${describeEnding(failure)}.`;
  if (environment.verify.length === 0) return NO_CHECKS;
  return tests && countRun(tests) === 0 ? "The checks ran no test." : undefined;
}
