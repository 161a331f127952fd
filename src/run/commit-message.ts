import { inert } from "../github/markdown.ts";
import type { Person } from "../session/request.ts";

const MAX_SUBJECT = 72;

export interface Description {
  readonly subject: string;
  readonly body: string;
}

/** Takes the report's first line as the subject. Where that is no subject ("Done."), the thread's title is. */
export function describeChange(report: string, threadTitle: string): Description {
  const [first = "", ...rest] = report.trim().split(/\r?\n/);
  const subject = first.length > 2 * MAX_SUBJECT ? "" : first.replace(/^[#*\s]+/, "").replace(/[*.:\s]+$/, "");
  if (subject.length <= MAX_SUBJECT && subject.includes(" ") && !subject.startsWith("```")) {
    return { subject, body: rest.join("\n").trim() };
  }
  const title = [...threadTitle.trim()];
  const fitted = title.length > MAX_SUBJECT ? [...title.slice(0, MAX_SUBJECT - 1), "…"] : title;
  return { subject: fitted.join("") || "Make the requested change", body: report.trim() };
}

export function commitMessage(
  { subject, body }: Description,
  credits: { requesters: readonly Person[]; host: string; transcript: string | undefined },
): string {
  const coAuthors = credits.requesters.map(
    ({ login, id }) => `Co-authored-by: ${login} <${id}+${login}@users.noreply.${credits.host}>`,
  );
  const trailers = [...(credits.transcript ? [`Transcript: ${credits.transcript}`] : []), ...new Set(coAuthors)];
  return `${[defuse(subject), defuse(body), trailers.join("\n")].filter(Boolean).join("\n\n")}\n`;
}

/** A commit message can close issues, mention people, credit them, and switch CI off. The model's may not. */
function defuse(text: string): string {
  return inert(text)
    .replaceAll("\0", "")
    .replaceAll(/\[(skip ci|ci skip|no ci|skip actions|actions skip)\]/gi, "($1)")
    .replaceAll(/^(co-authored-by|signed-off-by|skip-checks):/gim, "($1)");
}
