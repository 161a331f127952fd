import { describeEnding, hasFailed } from "../../session/proof.ts";
import type { Run } from "../../session/run.ts";
import { abridge } from "../../session/shorten.ts";
import { code, fenced } from "../text/markdown.ts";
import { blocks } from "./phrases.ts";

const MAX_OUTPUT_CHARS = 3_000;
const LEAD_CHARS = 300;

/** The commands of `setup` and `start` that failed the last time that they ran in the agent's sandbox. */
export function failedSetup(run: Run): string {
  const latest = new Map(run.all("setup.finished").map((result) => [result.command, result]));
  const failures = [...latest.values()].filter(hasFailed).map((failure) => {
    const what = `${code(abridge(failure.command, 160))} ${describeEnding({ ...failure, phase: "verify" })}`;
    const title = failure.phase === "start" ? "A `start` command failed" : "Setup failed";
    const output = cause(failure.output);
    return blocks(`⚠️ **${title}** on the code as I found it: ${what}.`, output && fenced(output, "text"));
  });
  return blocks(...failures);
}

/** Installers say what went wrong and then print pages of advice, so a long output is quoted from its first error. */
function cause(output: string): string {
  const text = output.trim();
  const end = Math.max(text.length - MAX_OUTPUT_CHARS, 0);
  const error = text.search(/\b(?:err(?:or)?|fatal|failed)\b/i);
  const from = error < 0 || error > end ? end : text.lastIndexOf("\n", Math.max(error - LEAD_CHARS, 0)) + 1;
  return text.slice(from, from + MAX_OUTPUT_CHARS).toWellFormed();
}
