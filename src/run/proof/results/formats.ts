// The two formats that many runners share.
import type { TestSuite, TestCase as XmlCase } from "junit2json";
import type { Result } from "tap-parser";
import { fromCases, type TestCase, type TestResults } from "./results.ts";

/** TAP, as node:test, tap, tape and Bats print it. A log may hold several runs. */
export async function readTap(log: string): Promise<TestResults | undefined> {
  const streams = log.split(/^(?=TAP version \d+$)/m).filter((text) => /^(?:TAP version \d+|1\.\.\d+)$/m.test(text));
  if (streams.length === 0) return undefined;
  const { Parser } = await import("tap-parser");
  const cases: TestCase[] = [];
  for (const stream of streams) {
    const parser = new Parser();
    parser.on("result", ({ ok, skip, todo, name, fullname, diag }: Result) => {
      if (ok && !skip && diag?.type === "suite") return;
      cases.push({ status: skip || todo ? "skipped" : ok ? "passed" : "failed", name, fullName: fullname });
    });
    parser.end(stream);
  }
  return fromCases(cases);
}

/** JUnit XML, as Maven, Gradle and many others write it. Any other file gives nothing. */
export async function readJunit(xml: string): Promise<TestResults | undefined> {
  const { parse } = await import("junit2json");
  // Without options, a name that looks like a number would become one.
  const report = await parse(xml, {}).catch(() => undefined);
  return report ? fromCases(casesOf(report)) : undefined;
}

function casesOf(suite: Pick<TestSuite, "testcase"> & { testsuite?: TestSuite[] }): TestCase[] {
  return [...(suite.testcase ?? []).map(toCase), ...(suite.testsuite ?? []).flatMap(casesOf)];
}

function toCase({ name = "", classname, failure, error, skipped }: XmlCase): TestCase {
  const status = failure || error ? "failed" : skipped ? "skipped" : "passed";
  return { status, name, fullName: classname ? `${classname}.${name}` : name };
}
