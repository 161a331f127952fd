// What the agent's runtime itself costs, with the sandbox, journal, permission checks and snapshots on.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ModelRequest } from "../src/demo/model/request.ts";
import { type Measure, median } from "./figure.ts";
import { createCheckout, pathOf, roundOn, sourceFiles } from "./repository.ts";
import { type TimedRun, timedRun } from "./timed-run.ts";

const RUNS = 3;

export const measure: Measure = async (folder) => {
  const small = await runsIn(folder, 200, 40);
  const large = await runsIn(folder, 20_000, 40);
  const long = await runsIn(folder, 200, 400);
  const slowing = ({ stepsMs }: TimedRun): number => median(stepsMs.slice(300)) / median(stepsMs.slice(0, 100));
  const lost = [...small, ...large, ...long].flatMap(breaks);
  const typical = (runs: TimedRun[], of: (run: TimedRun) => number): number => median(runs.map(of));
  return [
    { name: "Start to first model request", unit: "ms", value: typical(small, (run) => run.startMs) },
    { name: "Median step, 200 files", unit: "ms", value: typical(small, (run) => median(run.stepsMs)) },
    { name: "40 steps, 200 files", unit: "ms", value: typical(small, (run) => run.wallMs) },
    { name: "40 steps, 20,000 files", unit: "ms", value: typical(large, (run) => run.wallMs) },
    { name: "Steps 301 to 400 against 1 to 100", unit: "times", value: typical(long, slowing), atMost: 1.5 },
    { name: "Peak memory", unit: "MiB", value: typical(small, (run) => run.peakMiB) },
    { name: "First request", unit: "bytes", value: typical(small, (run) => run.firstBytes) },
    { name: "Requests that lose the cached prefix", unit: "", value: lost.length, atMost: 0 },
  ];
};

async function runsIn(folder: string, files: number, steps: number): Promise<TimedRun[]> {
  const checkout = mkdtempSync(join(folder, "checkout-"));
  createCheckout(checkout, sourceFiles(files));
  const rounds = Array.from({ length: steps / 4 }, (_, file) => roundOn(file));
  const results: TimedRun[] = [];
  while (results.length < RUNS) {
    execFileSync("git", ["reset", "--quiet", "--hard"], { cwd: checkout });
    const run = await timedRun(checkout, mkdtempSync(join(folder, "home-")), rounds.flat());
    for (const file of rounds.keys()) checkRound(run, checkout, file);
    results.push(run);
  }
  return results;
}

/** A tool that fails is often a fast one. */
function checkRound({ requests }: TimedRun, checkout: string, file: number): void {
  const [read, grep, , bash] = requests.slice(4 * file + 1).map(({ lastMessage }) => lastMessage);
  const worked =
    [read, grep].every((result) => result?.includes(`limit${file} = 100;`)) &&
    readFileSync(join(checkout, pathOf(file)), "utf8").includes(`limit${file} = 200;`) &&
    bash?.includes(`round ${file + 1}`);
  if (!worked) throw new Error(`A step on ${pathOf(file)} did not do its work.`);
}

/** The requests that do not begin with the whole of the one before. */
function breaks({ requests }: TimedRun): ModelRequest[] {
  const parts = ({ body }: ModelRequest): unknown[] => [body.tools, ...(body.messages as unknown[])];
  return requests.slice(1).filter((request, index) => {
    const before = parts(requests[index] as ModelRequest);
    return !isDeepStrictEqual(parts(request).slice(0, before.length), before);
  });
}
