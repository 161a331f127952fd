// What each runner prints for people. The counts come from its summary, and the names from the lines above that.
import { fromCases, NO_TESTS, type TestCase, type TestResults } from "./results.ts";

/** Gives nothing when the log has no run of its runner, and the sum when it has several. */
type Reader = (log: string) => TestResults | undefined;

export const RUNNERS: readonly Reader[] = [
  nodeTest,
  jest,
  vitest,
  mocha,
  pytest,
  unittest,
  goTest,
  cargoTest,
  rspec,
  minitest,
  noTests,
];

/** What the pattern's groups caught, joined, for each match. */
function all(log: string, pattern: RegExp): string[] {
  return Array.from(log.matchAll(pattern), (match) => match.slice(1).filter(Boolean).join(" "));
}

function sum(summaries: readonly string[], pattern: RegExp): number {
  return all(summaries.join("\n"), pattern).reduce((total, number) => total + Number(number), 0);
}

function unique(names: readonly string[]): string[] {
  return [...new Set(names)];
}

function nodeTest(log: string): TestResults | undefined {
  const summaries = all(log, /^ℹ ((?:pass|fail|cancelled|skipped|todo) \d+)$/gm);
  if (summaries.length === 0) return undefined;
  const suites = new Set(all(log, /^ *▶ (.+)$/gm));
  const failures = all(log, /^test at .+\n✖ (.+?)(?: \([\d.]+ms\))?$/gm);
  return {
    passed: sum(summaries, /pass (\d+)/g),
    failed: sum(summaries, /(?:fail|cancelled) (\d+)/g),
    skipped: sum(summaries, /(?:skipped|todo) (\d+)/g),
    ran: [...all(log, /^ *✔ (.+) \([\d.]+ms\)$/gm).filter((name) => !suites.has(name)), ...failures],
    failures,
  };
}

function jest(log: string): TestResults | undefined {
  const summaries = all(log, /^Tests: +(.*\d+ total)$/gm);
  if (summaries.length === 0) return undefined;
  // Each file has a section, which the summary repeats when it has failures.
  const failures = log.split(/^(?= ?(?:PASS|FAIL) )/m).flatMap((section) => {
    const [file] = all(section, /^ ?FAIL +(.+?)(?: \([\d.]+ m?s\))?$/gm);
    return file ? all(section, /^ {2}● (?!Console$)(.+)$/gm).map((name) => `${file} › ${name}`) : [];
  });
  return {
    passed: sum(summaries, /(\d+) passed/g),
    failed: sum(summaries, /(\d+) failed/g),
    skipped: sum(summaries, /(\d+) (?:skipped|todo)/g),
    ran: all(log, /^ +[✓✕] (.+?)(?: \([\d.]+ m?s\))?$/gm),
    failures: unique(failures),
  };
}

function vitest(log: string): TestResults | undefined {
  const summaries = all(log, /^ +Tests {2}(\d.*\(\d+\)|no tests)$/gm);
  if (summaries.length === 0) return undefined;
  return {
    passed: sum(summaries, /(\d+) (?:passed|expected fail)/g),
    failed: sum(summaries, /(\d+) failed/g),
    skipped: sum(summaries, /(\d+) (?:skipped|todo)/g),
    // Only the verbose reporter starts a test's line so far left.
    ran: all(log, /^ [✓×] .* > (.+?)(?: \d+ms)?$/gm),
    failures: unique(all(log, /^ FAIL +(.+)$/gm)),
  };
}

function mocha(log: string): TestResults | undefined {
  const summaries = all(log, /^ {2}(\d+ passing \(\w+\)(?:\n {2}\d+ pending)?(?:\n {2}\d+ failing)?)$/gm);
  if (summaries.length === 0) return undefined;
  // A failure's heading has a line for each suite, and then the test's name and a colon.
  const details = log.slice(log.search(/^ {2}\d+ passing \(/m));
  const headings = all(details, /^ {2}\d+\) ((?:.*\n {5}){0,20}?.*):$/gm).map((text) => text.split(/\n +/));
  return {
    passed: sum(summaries, /(\d+) passing/g),
    failed: sum(summaries, /(\d+) failing/g),
    skipped: sum(summaries, /(\d+) pending/g),
    ran: [...all(log, /^ +[✓✔] (.+?)(?: \(\d+ms\))?$/gm), ...headings.map((names) => names.at(-1) ?? "")],
    failures: headings.map((names) => names.join(" ")),
  };
}

function pytest(log: string): TestResults | undefined {
  const summaries = all(
    log,
    /^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z]+(?: passed)?|no tests ran) in [\d.]+s\b[ (:)\d=]*$/gm,
  )
    // Other tools count other things in the same words.
    .filter((summary) => /\d (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)\b|^no/.test(summary));
  if (summaries.length === 0) return undefined;
  const failures = unique(all(log, /^(?:FAILED|ERROR) ([^\s(][^[\n]*?(?:\[.*?\])?)(?: - .*)?$/gm));
  const passes = all(log, /^PASSED ([^\s:]+::.+)$|^([^\s:]+::.+) PASSED(?: +\[ *\d+%\])?$/gm);
  return {
    passed: sum(summaries, /(\d+) passed/g),
    failed: sum(summaries, /(\d+) (?:failed|error)/g),
    skipped: sum(summaries, /(\d+) (?:skipped|xfailed|xpassed)/g),
    // Parameters are often numbered, so a case that is added renames those after it.
    ran: unique([...passes, ...failures]).map((id) => id.replace(/\[.*/, "").replace(/^.*::/, "")),
    failures,
  };
}

function unittest(log: string): TestResults | undefined {
  const summaries = all(log, /^Ran (\d+ tests?) in [\d.]+s\n\n((?:OK|FAILED|NO TESTS RAN).*)$/gm);
  if (summaries.length === 0) return undefined;
  const failed = sum(summaries, /(?:(?<!expected )failures|errors|unexpected successes)=(\d+)/g);
  const skipped = sum(summaries, /(?:skipped|expected failures)=(\d+)/g);
  return {
    // Each failing subtest counts as a failure, and not as a test.
    passed: Math.max(sum(summaries, /(\d+) test/g) - failed - skipped, 0),
    failed,
    skipped,
    ran: all(log, /^(\w+) \([\w.]+\)(?:\n.*)?? \.\.\. (?:ok|FAIL|ERROR)$/gm),
    failures: all(log, /^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)$/gm),
  };
}

const GO_STATUS = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;

function goTest(log: string): TestResults | undefined {
  // A package's line follows those of its tests.
  const sections = log.split(/^((?:ok {2}|FAIL|\? {3})\t.+)$/m);
  const cases: TestCase[] = [];
  for (let index = 1; index < sections.length; index += 2) {
    const [verdict, name = "", remark] = (sections[index] ?? "").split(/\t| (?=\[)/);
    const lines = sections[index - 1]?.matchAll(/^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/gm) ?? [];
    const tests = Array.from(lines, ([, word, test = ""]): TestCase => {
      return { status: GO_STATUS[word as keyof typeof GO_STATUS], name: test, fullName: `${name} ${test}` };
    });
    // Without -v, passing tests are not listed, and so cannot be counted.
    if (verdict === "ok  " && tests.length === 0 && !sections[index]?.endsWith("[no tests to run]")) return undefined;
    if (verdict === "FAIL" && !tests.some(({ status }) => status === "failed")) {
      tests.push({ status: "failed", name, fullName: remark?.startsWith("[") ? `${name} ${remark}` : name });
    }
    for (const test of tests) cases.push(test);
  }
  return sections.length > 1 ? fromCases(cases) : undefined;
}

function cargoTest(log: string): TestResults | undefined {
  const summaries = all(log, /^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored);/gm);
  if (summaries.length === 0) return undefined;
  // A documentation test is named after its line, which any edit above it moves.
  const names = (pattern: RegExp): string[] => all(log, pattern).map((name) => name.replace(/ \(line \d+\)/, ""));
  return {
    passed: sum(summaries, /(\d+) passed/g),
    failed: sum(summaries, /(\d+) failed/g),
    skipped: sum(summaries, /(\d+) ignored/g),
    ran: names(/^test (.+) \.\.\. (?:ok|FAILED)$/gm).map((name) => name.replace(/^\S+\.(?:rs|md) - |^\S*::/, "")),
    failures: names(/^test (.+) \.\.\. FAILED$|^(.+) --- FAILED$/gm),
  };
}

function rspec(log: string): TestResults | undefined {
  const summaries = all(log, /^(\d+ examples?, \d+ failures?.*)$/gm);
  if (summaries.length === 0) return undefined;
  const [failed, skipped] = [sum(summaries, /(\d+) failure/g), sum(summaries, /(\d+) pending/g)];
  return {
    passed: sum(summaries, /(\d+) examples?,/g) - failed - skipped,
    failed: failed + sum(summaries, /(\d+) errors? occurred/g),
    skipped,
    ran: [],
    failures: all(log, /^rspec \S+ # (.+)$|^An error occurred while loading (.+)\.$/gm),
  };
}

function minitest(log: string): TestResults | undefined {
  const summaries = all(log, /^(\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips)$/gm);
  if (summaries.length === 0) return undefined;
  const [failed, skipped] = [sum(summaries, /(\d+) (?:failures|errors)/g), sum(summaries, /(\d+) skips/g)];
  return {
    passed: sum(summaries, /(\d+) (?:runs|tests)/g) - failed - skipped,
    failed,
    skipped,
    ran: all(log, /^[^#\n]+#(.+) = [\d.]+ s = [.FE]$/gm).map((name) => name.replace(/^test_\d{4}_/, "")),
    failures: all(log, /^ *(?:\d+\) )?(?:Failure|Error):\n([^#\n]+#.+?)(?: \[.+\])?:$/gm),
  };
}

const NOTHING_RAN = [
  // Jest and Vitest.
  /^No test(?:s| files) found\b/m,
  // Maven and Gradle, in a module that has none or skips them.
  /^\[INFO\] (?:Tests are skipped|No tests to run)\.$/m,
  /^> Task \S*:test (?:NO-SOURCE|SKIPPED)$/m,
  // A package manager repeats the script that it runs, and this one only succeeds.
  /^> (?:\S+ )?test(?: \S+)?\n> (?:echo [^&|;\n]*(?:&&|;) *)?(?:true|:|exit 0|echo [^&|;\n]*)$/m,
];

function noTests(log: string): TestResults | undefined {
  return NOTHING_RAN.some((pattern) => pattern.test(log)) ? NO_TESTS : undefined;
}
