// From what the model reported to what is posted.
import { createHash } from "node:crypto";
import { hunkAt } from "../../git/pull-diff.ts";
import { linesOf } from "../../git/render-diff.ts";
import { markerOf } from "../../github/api/comments.ts";
import type { LineComment } from "../../github/api/reviews.ts";
import { code, fenced, prose, visible } from "../../github/text/markdown.ts";
import type { Redactor } from "../../transcript/redact.ts";
import type { EarlierFinding } from "./earlier.ts";
import { type Finding, SEVERITIES } from "./report.ts";
import type { Survey } from "./survey.ts";

export interface Placed {
  readonly comments: readonly LineComment[];
  /** Those with no place on the diff, as Markdown for the summary. */
  readonly elsewhere: readonly string[];
  readonly repeats: number;
}

const LABELS = { high: "High", medium: "Medium", low: "Low" };
/** The share of their words that two findings in one place must have in common to be the same. */
const ALIKE = 0.5;
/** A fence's language may be spelled with character references. */
const SUGGESTION_FENCE = /(```|~~~)[ \t]{0,100}(?:suggestion|[a-z]{0,10}&[#\w;&]+)/gi;

export function placeFindings(
  findings: readonly Finding[],
  { files, earlier, reviews }: Pick<Survey, "files" | "earlier" | "reviews">,
  redactor: Redactor,
): Placed {
  const tidied = findings.map(tidy).sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  const distinct = [...new Map(tidied.map((finding) => [`${finding.line}${keyOf(finding)}`, finding])).values()];
  const fresh = distinct.filter(
    (finding) =>
      !earlier.some((known) => repeats(finding, known)) && !reviews.some(({ body }) => body.includes(keyOf(finding))),
  );

  const comments: LineComment[] = [];
  const elsewhere: string[] = [];
  for (const finding of fresh) {
    const { path, line, startLine = line, severity } = finding;
    // The text is a block of its own, as that is what `prose` makes safe.
    const body = (label: string, extra?: string): string =>
      [label, modelProse(finding.body, redactor), extra, keyOf(finding)].filter(Boolean).join("\n\n");
    const label = `**${LABELS[severity]}**`;
    const file = files.find((changed) => changed.path === path);
    const [first, last] = [startLine, line].map((number) => file && hunkAt(file, number));
    const range = startLine < line ? `${startLine}-${line}` : line;

    if (last && first === last) {
      const old = linesOf(last).filter(
        ({ sign, number }) => "+ ".includes(sign) && number >= startLine && number <= line,
      );
      const suggestion = suggest(finding, old.map(({ text }) => text).join("\n"), redactor);
      comments.push({ path, line, startLine, body: body(label, suggestion) });
    } else if (first || last) {
      // A suggestion replaces the lines that its comment is on, and these are not the lines it was written for.
      comments.push({ path, line: last ? line : startLine, body: body(`${label} · lines ${range}`) });
    } else {
      elsewhere.push(body(`${label} · ${code(redactor.text(`${path}:${range}`), { cell: false })}`));
    }
  }
  return { comments, elsewhere, repeats: distinct.length - fresh.length };
}

/** Only a suggestion that was checked may be one that can be committed. */
export function modelProse(text: string, redactor: Redactor): string {
  return prose(redactor.text(text).replace(SUGGESTION_FENCE, "$1text"));
}

function tidy(finding: Finding): Finding {
  const ends = [finding.startLine ?? finding.line, finding.line];
  return { ...finding, path: finding.path.replace(/^\.\//, ""), startLine: Math.min(...ends), line: Math.max(...ends) };
}

/** Code is posted exactly or not at all: with a secret masked, it would be wrong once committed. */
function suggest({ suggestion }: Finding, old: string, redactor: Redactor): string | undefined {
  const bare = (text: string): string => text.replace(/\r$/gm, "");
  if (!suggestion || bare(suggestion).replace(/\n$/, "") === bare(old)) return undefined;
  if (redactor.find(suggestion).length > 0) return "_A suggestion was left out, as it held a secret._";
  return fenced(suggestion, "suggestion");
}

/** On lines that have not changed, we have had our say. On changed ones, only an open thread can be repeated. */
function repeats({ path, line, startLine = line, body }: Finding, known: EarlierFinding): boolean {
  if (path !== known.path) return false;
  const distance = Math.max(startLine - known.line, known.startLine - line);
  if (!known.changed && distance <= 0) return true;
  if (distance > 1 || (known.changed && known.resolved)) return false;
  const [words, said] = [new Set(wordsOf(body)), new Set(wordsOf(visible(known.body)))];
  return [...words].filter((word) => said.has(word)).length > words.size * ALIKE;
}

/** It keeps a comment from being read as a command, and finds the finding again in a summary. */
function keyOf({ path, body }: Finding): string {
  const digest = createHash("sha256").update([path, ...wordsOf(body)].join(" "));
  return markerOf(`finding-${digest.digest("hex").slice(0, 12)}`);
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}
