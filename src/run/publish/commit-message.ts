import type { Config } from "../../config/config.ts";
import { inert } from "../../github/text/markdown.ts";
import { isOperators, isUnasked, type Request } from "../../session/request.ts";

const MAX_SUBJECT = 72;
const DEFAULT_TEMPLATE = "{subject}\n\n{body}";
/** Some scripts put no spaces between words. Their ways of saying "done" are shorter than this. */
const SEVERAL_WORDS = / |[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}]{7}/u;
/** A wildcard, as in `*.log` or `docs/**`, is no emphasis. */
const EMPHASIS = /(?<!\S)(\*{1,3})(?![\s*./])([^*]+)(?<![\s/])\1(?=[\s.,:。]|$)/g;

export interface Description {
  readonly subject: string;
  readonly body: string;
}

/** Takes the report's first line as the subject. Where that is no subject ("Done."), the thread's title is. */
export function describeChange(report: string, threadTitle: string): Description {
  const [first = "", ...rest] = report.trim().split(/\r\n?|\n/);
  const subject = first.length > 2 * MAX_SUBJECT ? "" : plain(first);
  if (subject.length <= MAX_SUBJECT && SEVERAL_WORDS.test(subject) && !subject.startsWith("```")) {
    return { subject, body: rest.join("\n").trim() };
  }
  const title = [...threadTitle.trim()];
  const fitted = title.length > MAX_SUBJECT ? [...title.slice(0, MAX_SUBJECT - 1), "…"] : title;
  return { subject: fitted.join("") || "Make the requested change", body: report.trim() };
}

/** Without the marks of a heading or of emphasis, which a commit would show, and without a closing stop. */
function plain(line: string): string {
  return line
    .replace(/ ?\p{Cc}[\p{Cc} ]*/gu, " ")
    .replace(/^#+\s+/, "")
    .replace(EMPHASIS, "$2")
    .replace(/[.:。\s]+$/, "");
}

interface Credits {
  readonly requests: readonly Request[];
  readonly host: string;
  readonly transcript?: string;
  /** Our own identity, for the sign-off. */
  readonly self: { readonly login: string; readonly email: string };
}

export function commitMessage(
  { subject, body }: Description,
  { requests, host, transcript, self }: Credits,
  { template = DEFAULT_TEMPLATE, signoff }: Partial<Config["commit"]>,
): string {
  const people = requests.filter((request) => !isUnasked(request) && !isOperators(request)).map(({ author }) => author);
  const values = new Map([
    ["subject", defuse(subject)],
    ["body", defuse(body)],
    ["number", String(requests[0]?.thread || "")],
    ["requester", people[0]?.login ?? self.login],
  ]);
  const form = template.replaceAll("\r\n", "\n").trim();
  // One pass, so that a placeholder in the model's text stays text.
  const filled = form.replaceAll(/\{(\w+)\}/g, (whole, name: string) => values.get(name.toLowerCase()) ?? whole);
  const text = (body ? filled : filled.replaceAll(/\n{3,}/g, "\n\n")).trim() || defuse(subject);

  const trailers = [
    ...(transcript ? [`Transcript: ${transcript}`] : []),
    ...new Set(people.map(({ login, id }) => `Co-authored-by: ${login} <${id}+${login}@users.noreply.${host}>`)),
    ...(signoff ? [`Signed-off-by: ${self.login} <${self.email}>`] : []),
  ];
  return `${[text, trailers.join("\n")].filter(Boolean).join(endsInTrailers(form) ? "\n" : "\n\n")}\n`;
}

/** Git reads trailers from the last paragraph alone, so ours join the template's. */
function endsInTrailers(template: string): boolean {
  const [, ...paragraphs] = template.split("\n\n");
  return (
    paragraphs
      .at(-1)
      ?.split("\n")
      .every((line) => /^[\w-]+: /.test(line) && !/\{body\}/i.test(line)) ?? false
  );
}

/** A commit message can close issues, mention people, credit them, and switch CI off. The model's may not. */
function defuse(text: string): string {
  return inert(text)
    .replaceAll("\0", "")
    .replaceAll(/\[(skip ci|ci skip|no ci|skip actions|actions skip)\]/gi, "($1)")
    .replaceAll(/^(co-authored-by|signed-off-by|skip-checks):/gim, "($1)");
}
