// Works out what the checks' results on several trees say of a change. Nothing here runs anything.
import type { Comparison, Failure, Names } from "../../session/comparison.ts";
import { type Check, hasFailed } from "../../session/proof.ts";
import { abridge } from "../../session/shorten.ts";
import type { Harness } from "./harness/harness.ts";
import { excerptOf, hasNewFailure } from "./results/failing-lines.ts";
import { combine, countRun, NO_TESTS, type TestResults, without } from "./results/results.ts";

const MAX_NAMES = 20;
const MAX_NAME_CHARS = 200;
const EXCERPT_CHARS = 3_000;
const COVERAGE = /coverage.*(?:threshold|not (?:met|reached)|below|less than|incomplete)|fail.under/i;

/** A check with all that it printed, and the tests that were read from that. */
export interface FullCheck extends Check {
  readonly log: string;
  readonly results?: TestResults;
}

/** One tree's checks. They end early only when the time is up, or the sandbox is gone. */
export type Checks = readonly FullCheck[];

export interface Evidence {
  readonly change: Checks;
  readonly base?: Checks;
  readonly oldTests?: Checks;
  readonly oldSettings?: Checks;
  readonly newTests?: Checks;
}

/** Whether the request was to mend a failure with these tests in it. It gives those that it names, or else all. */
export type Requested = (failures: readonly string[]) => readonly string[] | undefined;

export function compare(evidence: Evidence, harness: Harness, requested: Requested): Omit<Comparison, "base"> {
  const { change, base } = evidence;
  const before = base && resultsOf(base);
  const blamed = findBlame(evidence, requested);
  const known = {
    before: before && { passed: before.passed, failed: before.failed, skipped: before.skipped },
    settings: harness.settings.length > 0 ? names(harness.settings) : undefined,
  };
  if (blamed) return { ...known, blamed };

  const old = change.find(hasFailed);
  const after = resultsOf(change);
  const [altered, lost] = [findAlteration(evidence, harness), findLoss(evidence, harness)];
  return {
    ...known,
    inherited: old && failure(old, old.results?.failures),
    altered,
    lost,
    untested: after && countRun(after) === 0 ? change.findLast(({ results }) => results)?.command : undefined,
    // A test that was bent to fit the new code fails on the old, and shows nothing by that.
    newTests: altered || lost ? undefined : judgeNewTests(evidence),
  };
}

/** A failure that the change must answer for. */
function findBlame({ change, base = [] }: Evidence, requested: Requested): Comparison["blamed"] {
  const [fresh] = newFailures(change, base);
  if (fresh) return fresh;
  for (const check of change.filter(hasFailed)) {
    const wanted = requested(check.results?.failures ?? []);
    if (wanted) return { ...failure(check, wanted), requested: true };
  }
  return undefined;
}

export function resultsOf(checks: Checks): TestResults | undefined {
  return combine(checks.map(({ results }) => results));
}

/** What fails in `checks` and does not in `others`. */
function newFailures(checks: Checks, others: Checks): Failure[] {
  return checks.filter(hasFailed).flatMap((check) => {
    const other = counterpart(check, others);
    const [own, old] = [check.results ?? NO_TESTS, other?.results ?? NO_TESTS];
    const failures = without(own.failures, old.failures);
    const isNew =
      !other ||
      !hasFailed(other) ||
      failures.length > 0 ||
      own.failed > old.failed ||
      (check.timedOut && !other.timedOut) ||
      // Names tell the whole story only when there are some, and the run got as far as before.
      ((own.failures.length === 0 || countRun(own) < countRun(old)) && hasNewFailure(check.log, other.log));
    return isNew ? [failure(check, failures, other?.log)] : [];
  });
}

function findAlteration({ change, base, oldTests, oldSettings }: Evidence, harness: Harness): Comparison["altered"] {
  const { edited, added, settings } = harness;
  // New code lowers the coverage that the old tests reach, and it is the new tests' job to make up for that.
  const lacksOnlyCoverage = (check: FullCheck): boolean =>
    settings.length === 0 &&
    check.results?.failures.length === 0 &&
    countRun(check.results) >= countRun(counterpart(check, base)?.results ?? NO_TESTS) &&
    COVERAGE.test(excerptOf(check.log, EXCERPT_CHARS));
  const [broken] = newFailures(oldTests?.filter((check) => !lacksOnlyCoverage(check)) ?? [], change);
  if (broken) {
    const files = [...settings, ...edited];
    return { files: names(files.length > 0 ? files : added), failure: broken };
  }
  const [hidden] = newFailures(oldSettings ?? [], change);
  return hidden && { files: names(settings), failure: hidden };
}

function findLoss({ change, base, oldTests }: Evidence, harness: Harness): Comparison["lost"] {
  const { undeclared, deleted, edited, added, settings } = harness;
  const before = base && resultsOf(base);
  const after = resultsOf(change) ?? NO_TESTS;
  let gone: string[] = [];
  let count = 0;
  if (before && namesAll(before) && namesAll(after)) {
    // A name that the base's own tests do not give again has a time or a chance value in it.
    const again = resultsOf(oldTests ?? change) ?? NO_TESTS;
    const unstable = namesAll(again) && countRun(again) >= countRun(before) ? without(before.ran, again.ran) : [];
    // A file that is its own test is renamed when it moves.
    gone = without(without(before.ran, after.ran), [...unstable, ...without(edited, deleted)]);
  } else if (before) {
    count = Math.min(after.skipped - before.skipped, countRun(before) + harness.declared - countRun(after));
  }
  if (gone.length === 0) gone = undeclared.map(({ name }) => name);
  // Where nothing counts the tests, a file stands for at least one.
  count = Math.max(count, gone.length, before ? countRun(before) - countRun(after) : deleted.length);
  if (count <= 0) return undefined;

  const sure = [...new Set([...undeclared.map(({ path }) => path), ...deleted])];
  const files = [sure, [...settings, ...edited], added].find((paths) => paths.length > 0) ?? [];
  return { files: names(files), tests: { ...names(gone), count } };
}

function judgeNewTests({ change, base, newTests }: Evidence): Comparison["newTests"] {
  if (!newTests || !base) return undefined;
  const counted = resultsOf(change) !== undefined;
  for (const check of newTests.filter(hasFailed)) {
    const [after, before] = [counterpart(check, change), counterpart(check, base)];
    // A failed install, a linter or a command that was killed does not show that a test caught anything.
    if (check.phase !== "verify" || check.exitCode === null || check.timedOut || !after || !before) continue;
    const [own, now] = [check.results ?? NO_TESTS, after.results ?? NO_TESTS];
    if (counted && (countRun(now) === 0 || countRun(now) < countRun(own))) continue;
    const failures = without(without(own.failures, before.results?.failures ?? []), now.failures);
    const stopped = !counted || own.failed > 0 || countRun(own) < countRun(now);
    if (failures.length > 0 && (!hasFailed(after) || now.failures.length > 0)) {
      return { result: "fail", failures: names(failures) };
    }
    if (stopped && !hasFailed(before) && !hasFailed(after)) return { result: "fail" };
  }
  return { result: newTests.some(hasFailed) ? "unknown" : "pass" };
}

function namesAll(results: TestResults): boolean {
  return results.ran.length === countRun(results);
}

function counterpart({ phase, command }: Check, others: Checks = []): FullCheck | undefined {
  return others.find((other) => other.phase === phase && other.command === command);
}

function failure({ log, results: _, ...check }: FullCheck, failures: readonly string[] = [], baseLog = ""): Failure {
  const output = excerptOf(log, EXCERPT_CHARS, baseLog);
  return { ...check, output, ...(failures.length > 0 && { failures: names(failures) }) };
}

function names(all: readonly string[]): Names {
  const first = [...new Set(all)].slice(0, MAX_NAMES);
  return { first: first.map((name) => abridge(name, MAX_NAME_CHARS)), count: all.length };
}
