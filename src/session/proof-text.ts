// The sentences that tell what was proved. Every page and comment shows these, each in its own markup.
import type { Comparison, Failure, Names, Subject, TestCounts } from "./comparison.ts";
import { type Checked, describeEnding, type Proof } from "./proof.ts";
import { abridge } from "./shorten.ts";

const MAX_NAMED = 10;
const MAX_CODE_CHARS = 160;

/** The strings are our own words. Whatever comes from the repository is `code`. */
export type Sentence = readonly (string | { readonly code: string })[];

export const SUBJECTS: Readonly<Record<Subject, string>> = {
  change: "the change",
  base: "the old code",
  "old-tests": "the new code with the old tests and settings",
  "old-settings": "the new code and tests with the old settings",
  "new-tests": "the old code with the new tests",
};

export const UNVERIFIED: Readonly<Record<Extract<Proof, { kind: "unverified" }>["why"], Sentence>> = {
  unconfigured: say`No ${code("verify")} commands are configured, and none could be inferred.`,
  conflict: say`The change does not apply without what ${code("setup")} changed, so there was no tree to check.`,
  unfinished: say`The run ended before ${code("verify")} had finished on this change.`,
};

/** Why a change is not verified, the weightiest reason first. */
export function objections({ comparison, failure, kind }: Checked): Sentence[] {
  const { blamed, lost, altered, inherited, untested } = comparison ?? {};
  const base = comparison ? nameBase(comparison) : [];
  const which = lost && lost.tests.first.length > 0 ? say`: ${list(lost.tests)}` : [];
  const gone =
    lost &&
    (lost.tests.count === 1
      ? "1 test of the base no longer runs"
      : `${figure(lost.tests.count)} tests of the base no longer run`);
  return [
    failure && say`${describeFailure(failure)}.`,
    blamed?.requested && say`It fails on ${base} too, and the request was to fix that.`,
    lost && gone && say`${gone}${which}.`,
    lost && lost.files.count > 0 && say`Look at ${list(lost.files)}.`,
    altered && say`With the base's tests and settings in ${list(altered.files)}, ${describeFailure(altered.failure)}.`,
    altered && !lost && say`Altering them is often right, and a person must look.`,
    inherited &&
      say`${describeFailure(inherited)}, as it already did on ${base}, so that is not held against this change.`,
    inherited && !inherited.failures && say`It names no failing test, so a new failure could hide behind the old one.`,
    untested && say`${code(untested)} ran no test.`,
    kind === "uncompared" && say`They were not compared with the base's tests.`,
  ].filter((sentence) => typeof sentence === "object");
}

/** What else the checks showed. */
export function observations({ comparison, checks }: Checked): Sentence[] {
  const { before, newTests, settings, altered, lost } = comparison ?? {};
  const counted = checks.flatMap(({ tests }) => tests ?? []);
  const total = (key: keyof TestCounts): number => counted.reduce((sum, tests) => sum + tests[key], 0);
  const after = { passed: total("passed"), failed: total("failed"), skipped: total("skipped") };
  const caught = newTests?.failures ? say`: ${list(newTests.failures)}` : [];
  return [
    before && say`Tests before: ${describeCounts(before)}.`,
    counted.length > 0 && say`Tests after: ${describeCounts(after)}.`,
    newTests?.result === "fail" && say`With the new tests it fails before, passes after${caught}.`,
    newTests?.result === "pass" &&
      say`The checks pass on the old code too, with the new tests, so those do not show that the change is needed.`,
    newTests?.result === "unknown" && say`The run of the new tests on the old code shows nothing either way.`,
    settings && !altered && !lost && say`The change also edits how the checks run, in ${list(settings)}.`,
  ].filter((sentence) => typeof sentence === "object");
}

/** The failure whose lines a reader should see. */
export function quotedFailure({ failure, comparison }: Checked): Failure | undefined {
  return failure ?? comparison?.altered?.failure ?? comparison?.inherited;
}

export function describeCounts({ passed, failed, skipped }: TestCounts): string {
  return `${figure(passed)} passed, ${figure(failed)} failed, ${figure(skipped)} skipped`;
}

function describeFailure(failure: Failure): Sentence {
  const tests = failure.failures ? say` (failing: ${list(failure.failures)})` : [];
  return say`${code(failure.command)} ${describeEnding(failure)}${tests}`;
}

function nameBase({ base }: Comparison): Sentence {
  const commit = code(base.commit.slice(0, 7));
  return base.branch ? say`${code(base.branch)} at ${commit}` : say`commit ${commit}`;
}

function list({ first, count }: Names): Sentence {
  const shown = first.slice(0, MAX_NAMED);
  const rest = count > shown.length ? [` and ${figure(count - shown.length)} more`] : [];
  return [...shown.flatMap((name, index) => [index > 0 ? ", " : "", ...code(name)]), ...rest];
}

function code(text: string): Sentence {
  return [{ code: abridge(text, MAX_CODE_CHARS) }];
}

function figure(number: number): string {
  return number.toLocaleString("en");
}

function say(words: TemplateStringsArray, ...parts: readonly (string | Sentence)[]): Sentence {
  return words.flatMap((word, index) => [word, parts[index] ?? []].flat());
}
