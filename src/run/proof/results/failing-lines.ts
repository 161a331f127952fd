// Finds what went wrong in a log, wherever it is.
import { abridge } from "../../../session/shorten.ts";
import { without } from "./results.ts";

const MAX_LINE_CHARS = 400;
const LINES_BEFORE = 2;
const LINES_AFTER = 14;
/** How much of an excerpt is kept for the log's end, where most tools sum up. */
const END_SHARE = 0.2;

/** How runners and compilers begin the report of a failure. */
const FAILURE =
  /^\s*(?:not ok\b|[✖✕✗×●] |\d+\) \S|E {3}|_{3,} .+ _{3,}$|\[ERROR\]|panic:|Traceback )|\b(?:FAIL(?:ED|URE)?|ERROR)\b|\b(?:\w*Error|\w+Exception|error(?:\[\w+\]| TS\d+)?):|\bpanicked at\b|^\S+:\d+:\d+: /;
const TROUBLE = /\b(?:fail\w*|errors?|fatal|expected|assert\w*|cannot|missing|not found|refused|denied|timed out)\b/i;
/** A test that passes may have any of those words in its name. */
const SUCCESS = /^\s*(?:ok\b|[✓✔√] |PASS|--- PASS|=== [A-Z]+ |# Subtest)|(?: \.\.\. ok| PASSED(?: +\[.*\])?)$/;
/** It says that a test failed, and the reason comes later. */
const PROGRESS = / \.\.\. (?:FAIL|FAILED|ERROR)$|\[ *\d+%\]$/;
/** A tool's own count of what went wrong. */
const TALLY =
  /(?<![\w:.])(\d+) (?:tests? )?(?:fail(?:ed|ing|ures?)|errors?|problems?)\b|\b(?:failed|failures|errors)[:=] ?(\d+)\b/i;
const CHANGING_DETAILS = new RegExp(
  [
    // Temporary names, hashes, addresses, ports and process ids.
    String.raw`/tmp/[^\s/]+|\b(?:0x)?[0-9a-f]{7,}\b|\b\d{4,}\b`,
    // Durations.
    String.raw`\b[\d.]+ ?(?:ms|s|seconds)\b|\b\d+\.\d+\b`,
    // Times, places in a file, and places in a list.
    String.raw`\d+(?:[:,-]\d+)+|(?<=:|line |ok )\d+|^\s*\d+(?= ?[):|])`,
  ].join("|"),
  "gi",
);

/**
 * The parts of `log` that tell of its failures, and its end, within about `chars`.
 * Lines that `baseLog` has too come last, so that old failures and routine noise do not crowd out what is new.
 */
export function excerptOf(log: string, chars: number, baseLog = ""): string {
  if (log.length <= chars) return log.trimEnd();
  const lines = linesOf(log);
  const kept = new Set<number>();
  let room = chars * END_SHARE;
  const keep = (index: number): boolean => {
    const line = lines[index];
    if (line === undefined || kept.has(index)) return true;
    if (line.length >= room) return false;
    // The note that stands for the lines in between takes room too.
    room -= line.length + (kept.has(index - 1) || kept.has(index + 1) ? 1 : 30);
    kept.add(index);
    return true;
  };
  const isSuccess = (index: number): boolean => SUCCESS.test(lines[index] ?? "");
  const keepNearby = (index: number): boolean => !isSuccess(index) && keep(index);
  const keepEnd = (): void => {
    for (let index = lines.length - 1; index >= 0 && (isSuccess(index) || keep(index)); ) index--;
  };

  keepEnd();
  room += chars * (1 - END_SHARE);
  for (const index of rank(lines, baseLog)) {
    if (!keep(index)) break;
    for (let next = index + 1; next <= index + LINES_AFTER && keepNearby(next); ) next++;
    for (let previous = index - 1; previous >= index - LINES_BEFORE && keepNearby(previous); ) previous--;
  }
  keepEnd();
  return [...kept]
    .sort((a, b) => a - b)
    .map((index, place, all) => {
      const gap = index - (all[place - 1] ?? -1) - 1;
      return gap > 0 ? `[… ${gap} ${gap === 1 ? "line" : "lines"} …]\n${lines[index]}` : lines[index];
    })
    .join("\n");
}

/** Whether `log` tells of a failure that `baseLog` does not, for tools that name no tests. */
export function hasNewFailure(log: string, baseLog: string): boolean {
  const [lines, old] = [linesOf(log), linesOf(baseLog)];
  if (tallyOf(lines) > tallyOf(old)) return true;
  const telling = lines.filter((line) => weigh(line) > 0);
  // Where no line looks like a failure, the last one is the best sign of where the command stopped.
  const signs = (telling.length > 0 ? telling : lines.slice(-1)).filter((line) => !TALLY.test(line));
  return without(signs.map(shapeOf), old.map(shapeOf)).length > 0;
}

function tallyOf(lines: readonly string[]): number {
  const counts = lines.map((line) => TALLY.exec(line)).map((match) => Number(match?.[1] ?? match?.[2] ?? 0));
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The indexes of the lines that may tell of a failure, the likeliest first. */
function rank(lines: readonly string[], baseLog: string): number[] {
  const old = new Set(linesOf(baseLog).map(shapeOf));
  const scores = lines.map((line) => {
    const isNew = baseLog !== "" && !SUCCESS.test(line) && !old.has(shapeOf(line));
    return weigh(line) + (isNew ? 3 : 0);
  });
  const score = (index: number): number => scores[index] ?? 0;
  // A new line that looks harmless says less than an old one that tells of a failure.
  const order = [5, 4, 2, 3, 1];
  return order.flatMap((wanted) => [...lines.keys()].filter((index) => score(index) === wanted));
}

function weigh(line: string): number {
  if (SUCCESS.test(line)) return 0;
  return FAILURE.test(line) && !PROGRESS.test(line) ? 2 : TROUBLE.test(line) ? 1 : 0;
}

function linesOf(log: string): string[] {
  return log
    .trimEnd()
    .split("\n")
    .map((line) => abridge(line, MAX_LINE_CHARS));
}

/** A line without what differs from run to run, or moves when code is added above it. */
function shapeOf(line: string): string {
  return line.replace(CHANGING_DETAILS, "0").replace(/\s+/g, " ").trim();
}
