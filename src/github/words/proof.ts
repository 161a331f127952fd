// What the worker saw when it ran `verify`. None of it comes from the model.

import { type Check, type Checked, conclusionOf, hasFailed, type Proof, proofHeadline } from "../../session/proof.ts";
import { objections, observations, quotedFailure, type Sentence, UNVERIFIED } from "../../session/proof-text.ts";
import { abridge } from "../../session/shorten.ts";
import { code, fenced, plain } from "../text/markdown.ts";
import { blocks, count } from "./phrases.ts";

const MAX_ROWS = 25;
const MAX_COMMAND_CHARS = 160;
const MAX_OUTPUT_CHARS = 3_000;

/** The commands, their exit codes and the tree, under the sentences that say what they prove. */
export function renderProof(proof: Proof): string {
  if (proof.kind === "unverified") return `This change is **not verified**. ${write([UNVERIFIED[proof.why]])}`;
  const rows = proof.checks
    .filter((check) => check.phase === "verify" || hasFailed(check))
    .slice(-MAX_ROWS)
    .map(row);
  const output = quotedFailure(proof)?.output.slice(-MAX_OUTPUT_CHARS).trimEnd();
  return blocks(
    verdict(proof),
    ["| Check | Exit code |", "|---|---|", ...rows].join("\n"),
    output?.trim() && fenced(output, "text"),
    write(observations(proof)),
  );
}

/** Opens a pull request's description where its reader must know something first. Not every repository has drafts. */
export function proofWarning(proof: Proof): string | undefined {
  if (proof.kind !== "failed" && proof.kind !== "altered") return undefined;
  const advice = proof.kind === "failed" ? " Treat this as a draft, whatever the report below says." : "";
  return `> [!WARNING]\n> **${proofHeadline(proof)}.** ${write(objections(proof))}${advice}`;
}

export function checkRunOf(proof: Checked): {
  conclusion: "success" | "failure" | "neutral";
  title: string;
  summary: string;
} {
  const title = proof.kind === "passed" ? "The checks passed" : proofHeadline(proof);
  return { conclusion: conclusionOf(proof) ?? "neutral", title, summary: renderProof(proof) };
}

function verdict(proof: Checked): string {
  const { kind, tree, pushedTree, repairs } = proof;
  const after = repairs > 0 ? `, after ${count(repairs, "attempt")} at repair` : "";
  const where = `on tree ${code(tree)} in a fresh sandbox${after}`;
  const moved = pushedTree && `went on top of newer commits, so its tree is ${code(pushedTree)}`;
  if (kind === "passed") return `**Verified.** The checks passed ${where}.`;
  if (kind === "superseded") {
    return `The pushed commit is **not verified**. It ${moved}. These results are from before that, ${where}.`;
  }
  const [headline, reasons] = [plain(proofHeadline(proof)), write(objections(proof))];
  const said =
    kind === "failed" ? `**${headline}** ${where}: ${reasons}` : `**${headline}.** ${reasons} The checks ran ${where}.`;
  return moved ? `${said} The pushed commit ${moved}, on which nothing was run.` : said;
}

function row({ command, timedOut, exitCode }: Check): string {
  return `| ${code(abridge(command, MAX_COMMAND_CHARS))} | ${timedOut ? "timed out" : (exitCode ?? "killed")} |`;
}

function write(sentences: readonly Sentence[]): string {
  const span = (part: Sentence[number]): string => (typeof part === "string" ? part : code(part.code, { cell: false }));
  return sentences.map((sentence) => sentence.map(span).join("")).join(" ");
}
