import type { CommandResult, CommandWatcher } from "../run/setup/commands.ts";
import { troubleWith } from "../session/call-ending.ts";
import type { Entry, EventOf } from "../session/events.ts";
import { describeEnding, hasFailed } from "../session/proof.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { describeCostAlone } from "../session/verdict.ts";
import { printable } from "./terminal.ts";

const MAX_TITLE_CHARS = 120;

/**
 * Shows a session as it happens: the primary agent's words as they stream, and a line for each call.
 * Returns a function that puts a line between those.
 */
export function showProgress(
  session: Pick<Session, "updates" | "children">,
  out: NodeJS.WritableStream,
  describe = describeEntry,
): (line: string) => void {
  let midLine = false;
  session.updates.on("delta", (delta, child) => {
    if (child || delta.type !== "text" || delta.text === "") return;
    out.write(printable(delta.text));
    midLine = !delta.text.endsWith("\n");
  });
  session.updates.on("entry", (entry) => {
    const line = describe(entry);
    // A checkpoint is taken while the model speaks, and must not break its sentence.
    if (entry.type === "checkpoint") return;
    if (midLine) out.write("\n");
    midLine = false;
    const subagent = "child" in entry && entry.child ? session.children.get(entry.child)?.agent : undefined;
    if (line) out.write(`${printable(subagent ? `    [${subagent}] ${line.trimStart()}` : line)}\n`);
  });
  return (line) => {
    out.write(`${midLine ? "\n" : ""}${printable(line)}\n`);
    midLine = false;
  };
}

/** Shows a project's own commands and their output as they run. */
export function showCommands(out: NodeJS.WritableStream): CommandWatcher {
  let midLine = false;
  const line = (text: string): void => {
    out.write(`${midLine ? "\n" : ""}${printable(text)}\n`);
    midLine = false;
  };
  return {
    started: ({ phase, command }) => line(`${phase}: $ ${command}`),
    output(text) {
      const shown = printable(text.replace(/\r+\n?/g, "\n"));
      out.write(shown);
      if (shown) midLine = !shown.endsWith("\n");
    },
    finished(result) {
      // The last line of a failure may be ours, such as the hosts that were refused.
      if (hasFailed(result) && /^\[.*\]$/.test(lastLine(result.output))) line(lastLine(result.output));
      line(describeCommand(result));
    },
  };
}

function describeCommand(result: EventOf<"setup.finished"> | CommandResult): string {
  const command = firstLine(result.command);
  if (hasFailed(result)) return `  ✗ ${command} ${describeEnding(result)}`;
  return `  ✓ ${command} (${result.cached ? "from the cache" : `${(result.ms / 1000).toFixed(1)} s`})`;
}

function lastLine(text: string): string {
  return text.slice(text.lastIndexOf("\n") + 1);
}

export function summarise(run: Run, session: string): string {
  return `${totalsOf(run)}. Continue with --session ${session}`;
}

export function totalsOf({ totals }: Run): string {
  return `Steps: ${totals.steps}, tokens: ${totals.tokens}, ${describeCostAlone(totals)}`;
}

export function describeEntry(entry: Entry): string | undefined {
  switch (entry.type) {
    case "run.prepared":
      return `Model ${entry.model}, ${entry.engine === "none" ? "no sandbox" : `sandbox ${entry.engine}`}`;
    case "call.finished": {
      if (entry.status === "error") return `  ✗ ${firstLine(entry.title)}: ${firstLine(entry.output)}`;
      const trouble = troubleWith(entry);
      return trouble
        ? `  ✗ ${firstLine(entry.title)} (${trouble.replace("exit", "exit code")})`
        : `  ✓ ${firstLine(entry.title)}`;
    }
    case "step.failed":
      return entry.retryInMs === undefined ? undefined : `  ↻ ${firstLine(entry.error)}`;
    case "history.pruned":
      return "  … Dropped old tool output to make room";
    case "history.cut":
      return "  … Cut tool output to fit the context window";
    case "history.stripped":
      return "  … Dropped attachments to make room";
    case "history.summarised":
      return "  … Summarised the earlier conversation to make room";
    case "setup.finished":
      return describeCommand(entry);
    case "notice":
      return entry.text;
    case "run.ended": {
      const { outcome } = entry;
      if (outcome.kind === "failed") return `Failed: ${outcome.reason}`;
      if (outcome.kind === "out-of-budget") return `Out of budget: the run reached its limit of ${outcome.limit}.`;
      return outcome.kind === "cancelled" ? "Stopped." : undefined;
    }
    default:
      return undefined;
  }
}

function firstLine(text: string): string {
  const [line = ""] = text.slice(0, MAX_TITLE_CHARS).split("\n");
  return line.length < text.trimEnd().length ? `${line}…` : line;
}
