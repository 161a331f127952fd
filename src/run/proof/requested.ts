import type { Job } from "../job.ts";
import type { Requested } from "./compare.ts";

const CHECKS = "(?:tests?|specs?|suite|ci|build|checks?|lint(?:er|ing)?|pipeline|install|setup)";
const BROKEN = String.raw`(?:fail\w*|broken|breaks?|broke|red)`;
const NEARBY = String.raw`(?:\W+\w+){0,3}?\W+`;
const ABOUT_CHECKS = new RegExp(
  [
    String.raw`\b${BROKEN}\W+(?:\w+\W+)?${CHECKS}\b`,
    String.raw`\b${CHECKS}${NEARBY}${BROKEN}\b`,
    String.raw`\b(?:fix|repair|mend)\W+(?:(?:the|our|my|these|those|this|all|unit)\W+){0,2}${CHECKS}\b`,
    String.raw`\b(?:make|get|turn)${NEARBY}(?:${CHECKS}|main|master)${NEARBY}(?:pass\w*|green)\b`,
    String.raw`\b(?:main|master) is ${BROKEN}\b`,
  ].join("|"),
  "i",
);
/** A sentence may mention a failure only to set it aside, or to ask for a test that shows a bug. */
const SET_ASIDE = /\b(?:ignore|unrelated|never mind|leave|do not|don't|without|add|write)\b/i;

/** As much of a job as says what was asked for. */
export interface Asking extends Pick<Job, "thread"> {
  readonly run: Pick<Job["run"], "task" | "requests">;
}

/** Tells from the request's words whether it is about a failure that the base has too. */
export function requestedFailures({ run, thread }: Asking): Requested {
  const requests = [...(run.task ? [run.task] : []), ...run.requests];
  // A pull request's description tells of its author's work, and an issue's of what is wanted.
  const texts = [...requests.map(({ text }) => text), ...(thread.pull ? [] : [thread.title, thread.body])];
  const sentences = texts.flatMap((text) => text.split(/[.!?]\s|\n/)).filter((text) => !SET_ASIDE.test(text));
  const isRepair = requests.some(({ condition }) => condition?.kind === "repair");
  const general = sentences.some((sentence) => ABOUT_CHECKS.test(sentence));
  const words = new Set(sentences.flatMap((sentence) => sentence.match(/\w+(?:\.test\.\w+)?/g) ?? []));

  const text = sentences.join("\n");
  // Only an identifier, a file or a whole phrase shows that this very test is meant.
  const isNamed = (name: string): boolean => {
    const title = name.split(/ [>›] /).at(-1) ?? "";
    const identifiers = name.match(/\btest_\w+|\bTest[A-Z]\w*|\b\w+\.test\.\w+/g) ?? [];
    return identifiers.some((word) => words.has(word)) || (title.split(" ").length > 2 && text.includes(title));
  };

  return (failures) => {
    if (isRepair) return failures;
    const named = failures.filter(isNamed);
    if (named.length > 0) return named;
    const namesOthers = failures.length > 0 && [...words].some((word) => /^test_\w|^Test[A-Z]/.test(word));
    return general && !namesOthers ? failures : undefined;
  };
}
