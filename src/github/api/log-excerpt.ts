// The useful part of a job's log: its first errors, what led up to the step's failure, and its end.
import { stripVTControlCharacters } from "node:util";

const MAX_LOG_CHARS = 32 * 1024 * 1024;
/** Before the timestamp and the colours are removed. */
const MAX_RAW_LINE_CHARS = 2000;
const MAX_LINE_CHARS = 400;
/** For each of the three parts. */
const MAX_PART_CHARS = 4000;
const RECENT_LINES = 40;
const LINES_BEFORE = 3;
const LINES_AFTER = 10;

const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
const ERROR = /error\b|\bfail(?:ed|ure|s)?\b|\b(?:fatal|panic(?:ked)?|traceback|not ok)\b|exception\b|[✕✖✗×]/i;
const RUNNER_ERROR = "##[error]";

interface Line {
  readonly number: number;
  readonly text: string;
}

/** Holds only what it may return, however long the log or any of its lines. */
export async function excerptLog(log: AsyncIterable<string>): Promise<string> {
  const errors = new Set<Line>();
  const recent: Line[] = [];
  let failure: Line[] = [];
  let [number, room, keepUntil] = [0, MAX_PART_CHARS, 0];

  for await (const raws of linesOf(log)) {
    for (const raw of raws) {
      const text = stripVTControlCharacters(raw.replace(TIMESTAMP, "")).trimEnd().slice(0, MAX_LINE_CHARS);
      if (text === "") continue;
      recent.push({ number: ++number, text });
      if (recent.length > RECENT_LINES) recent.shift();
      // The runner's own cleaning up comes after this, and would fill the end.
      if (text.startsWith(RUNNER_ERROR)) failure = [...recent];
      if (room > 0 && ERROR.test(text)) keepUntil = number + LINES_AFTER;
      if (room <= 0 || number > keepUntil) continue;
      for (const line of recent.slice(-LINES_BEFORE - 1).filter((each) => !errors.has(each))) {
        errors.add(line);
        room -= line.text.length + 1;
      }
    }
  }
  return render([...new Set([...errors, ...lastOf(failure), ...lastOf(recent)])].sort((a, b) => a.number - b.number));
}

async function* linesOf(log: AsyncIterable<string>): AsyncGenerator<string[]> {
  let [unfinished, read] = ["", 0];
  for await (const chunk of log) {
    const lines = (unfinished + chunk).split(/[\r\n]/).map((line) => line.slice(0, MAX_RAW_LINE_CHARS));
    unfinished = lines.pop() ?? "";
    yield lines;
    read += chunk.length;
    if (read > MAX_LOG_CHARS) {
      yield ["(The log is too long, and the rest of it was not read.)"];
      return;
    }
  }
  yield [unfinished];
}

function lastOf(lines: readonly Line[]): Line[] {
  let room = MAX_PART_CHARS;
  const overflow = lines.findLastIndex(({ text }) => {
    room -= text.length + 1;
    return room < 0;
  });
  return lines.slice(overflow + 1);
}

function render(lines: readonly Line[]): string {
  return lines
    .map(({ number, text }, index) => {
      const gap = number - (lines[index - 1]?.number ?? 0) - 1;
      return gap > 0 ? `(${gap} lines are left out.)\n${text}` : text;
    })
    .join("\n");
}
