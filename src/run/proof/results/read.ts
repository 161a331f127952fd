import { offload } from "../../../session/offload.ts";
import { readJunit, readTap } from "./formats.ts";
import { combine, type TestResults } from "./results.ts";
import { RUNNERS } from "./runners.ts";

/** No line that names a test is longer, and patterns take their time over longer ones. */
const LONG_LINE = /^(.{1000}).+$/gm;

/** Reads one command's log, and the XML reports that it wrote. Gives nothing where neither tells of tests. */
export function readResults(log: string, reports: readonly string[]): Promise<TestResults | undefined> {
  const characters = reports.reduce((sum, report) => sum + report.length, log.length);
  return offload({ parseResults }, characters, log, reports);
}

export async function parseResults(log: string, reports: readonly string[]): Promise<TestResults | undefined> {
  const text = log.replace(LONG_LINE, "$1");
  const printed = combine([await readTap(text), ...RUNNERS.map((read) => read(text))]);
  const written = combine(await Promise.all(reports.map(readJunit)));
  // A runner may tell of the same tests in both ways, so the fuller account is taken and not their sum.
  return printed && (!written || size(printed) > size(written)) ? printed : written;
}

function size({ passed, failed, skipped }: TestResults): number {
  return passed + failed + skipped;
}
