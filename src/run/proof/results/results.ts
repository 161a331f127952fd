import type { TestCounts } from "../../../session/comparison.ts";

/** What a test runner says of one run. The lists are shorter than the counts where it does not name every test. */
export interface TestResults extends TestCounts {
  /** The tests that passed or failed, without their file or suite, so that a test keeps its name when it moves. */
  readonly ran: readonly string[];
  /** The tests that failed, with their file or suite. A file or package that did not load is one of them. */
  readonly failures: readonly string[];
}

export interface TestCase {
  readonly status: keyof TestCounts;
  readonly name: string;
  readonly fullName: string;
}

export const NO_TESTS: TestResults = { passed: 0, failed: 0, skipped: 0, ran: [], failures: [] };

export function fromCases(cases: readonly TestCase[]): TestResults {
  const having = (status: TestCase["status"]): TestCase[] => cases.filter((each) => each.status === status);
  return {
    passed: having("passed").length,
    failed: having("failed").length,
    skipped: having("skipped").length,
    ran: cases.filter(({ status }) => status !== "skipped").map(({ name }) => name),
    failures: having("failed").map(({ fullName }) => fullName),
  };
}

/** The sum of those that are known, if any is. */
export function combine(parts: readonly (TestResults | undefined)[]): TestResults | undefined {
  const known = parts.filter((part) => part !== undefined);
  if (known.length === 0) return undefined;
  const total = (key: keyof TestCounts): number => known.reduce((sum, part) => sum + part[key], 0);
  return {
    passed: total("passed"),
    failed: total("failed"),
    skipped: total("skipped"),
    ran: known.flatMap(({ ran }) => ran),
    failures: known.flatMap(({ failures }) => failures),
  };
}

export function countRun({ passed, failed }: TestCounts): number {
  return passed + failed;
}

/** What is left of `names` when each of `others` has taken one of its kind away. Names may repeat. */
export function without(names: readonly string[], others: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const name of others) left.set(name, (left.get(name) ?? 0) + 1);
  return names.filter((name) => {
    const count = left.get(name) ?? 0;
    left.set(name, count - 1);
    return count <= 0;
  });
}
