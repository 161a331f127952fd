import type { Omission } from "../../git/render-diff.ts";
import { code } from "../../github/text/markdown.ts";
import { count } from "../../github/words/phrases.ts";
import type { Placed } from "./findings.ts";
import type { Survey } from "./survey.ts";

const MAX_NAMES = 10;
const REASONS: Readonly<Record<Omission["reason"], string>> = {
  binary: "Binary",
  generated: "Generated",
  "too large": "Too large to show",
  "no room": "Past the size of one review",
};

export interface Tally {
  readonly placed: Placed;
  /** Earlier findings. */
  readonly fixed: number;
  readonly open: number;
}

export function titleOf({ placed, fixed, open }: Tally): string {
  const found = placed.comments.length + placed.elsewhere.length;
  const noun = fixed + open + placed.repeats > 0 ? "new finding" : "finding";
  const parts = [
    found === 0 ? `No ${noun}s` : count(found, noun),
    fixed > 0 && `${fixed} fixed`,
    open > 0 && `${open} still open`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** `account` is the model's summary, already made safe. What was left out comes early, so that it is never cut. */
export function renderSummary(commit: string, account: string, tally: Tally, survey: Survey): string {
  const { elsewhere, repeats } = tally.placed;
  const since = survey.since ? `, for what is new since ${code(survey.since.slice(0, 7))}` : "";
  const omissions = leftOut(survey);
  return [
    `**${titleOf(tally)}.** Reviewed ${code(commit.slice(0, 7))}${since}.`,
    account,
    omissions.length > 0 && `**Left out of the diff that was reviewed**\n\n${omissions.join("\n")}`,
    repeats > 0 && `Not posted again: ${count(repeats, "finding")} that an earlier review has.`,
    survey.blind && "GitHub would not list the earlier findings, so some may be open, or repeated here.",
    elsewhere.length > 0 && "### Outside the diff",
    ...elsewhere,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function leftOut({ diff, excluded }: Survey): string[] {
  const lines = Object.entries(REASONS).flatMap(([reason, label]) => {
    const paths = diff.omitted.filter((omission) => omission.reason === reason).map(({ path }) => path);
    const names = paths.slice(0, MAX_NAMES).map((path) => code(path.slice(-200), { cell: false }));
    const more = paths.length > MAX_NAMES ? ` and ${count(paths.length - MAX_NAMES, "other file")}` : "";
    return paths.length > 0 ? [`- ${label}: ${names.join(", ")}${more}`] : [];
  });
  return excluded > 0 ? [...lines, `- Excluded by \`review.paths\`: ${count(excluded, "file")}`] : lines;
}
