// What the agent's runtime itself costs, with the sandbox, journal, permission checks and snapshots on.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ModelRequest } from "../src/demo/model/request.ts";
import { calls, type ReplyStep, runs } from "../src/demo/model/steps.ts";
import { type Figure, type Measure, median } from "./figure.ts";
import { createCheckout, pathOf, sourceFiles } from "./repository.ts";
import { type TimedRun, timedRun } from "./timed-run.ts";

const RUNS = 3;

export const measure: Measure = async (folder) => {
  const small = await runsIn(folder, 200, 40);
  const large = await runsIn(folder, 20_000, 40);
  const long = await runsIn(folder, 200, 400);
  const slowing = ({ stepsMs }: TimedRun): number => median(stepsMs.slice(300)) / median(stepsMs.slice(0, 100));
  const figure = (name: string, unit: string, values: number[], atMost = Number.POSITIVE_INFINITY): Figure => ({
    name,
    unit,
    value: median(values),
    atMost,
  });
  return [
    figure(
      "Start to first model request",
      "ms",
      small.map((run) => run.startMs),
    ),
    figure(
      "Median step, 200 files",
      "ms",
      small.map((run) => median(run.stepsMs)),
    ),
    figure(
      "40 steps, 200 files",
      "ms",
      small.map((run) => run.wallMs),
    ),
    figure(
      "40 steps, 20,000 files",
      "ms",
      large.map((run) => run.wallMs),
    ),
    figure("Steps 301 to 400 against 1 to 100", "times", long.map(slowing), 1.5),
    figure(
      "Peak memory",
      "MiB",
      small.map((run) => run.peakMiB),
    ),
    figure(
      "First request",
      "bytes",
      small.map((run) => run.firstBytes),
    ),
    figure("Requests that lose the cached prefix", "", [[...small, ...large, ...long].flatMap(breaks).length], 0),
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

function roundOn(file: number): ReplyStep[] {
  const filePath = pathOf(file);
  return [
    calls("read", { filePath }),
    calls("grep", { pattern: `const limit${file} =` }),
    calls("edit", { filePath, oldString: `limit${file} = 100;`, newString: `limit${file} = 200;` }),
    runs(`echo round $((${file} + 1))`),
  ];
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
