import type { Config } from "../../config/config.ts";
import { inert } from "../../github/text/markdown.ts";
import { isOperators, isUnasked, type Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";

const MAX_SUBJECT = 72;
const DEFAULT_TEMPLATE = "{subject}\n\n{body}";
/** Some scripts put no spaces between words. Their ways of saying "done" are shorter than this. */
const SEVERAL_WORDS = / |[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}]{7}/u;
/** A wildcard, as in `*.log` or `docs/**`, is no emphasis. */
const EMPHASIS = /(?<!\S)(\*{1,3})(?![\s*./])([^*]+)(?<![\s/])\1(?=[\s.,:。]|$)/g;
/** Words for a reader in a conversation: a greeting, an offer, a question, or the lead-in to what follows. */
const CHAT =
  /^(?:perfect|great|excellent|done|all done|all set|sure|okay|ok|thanks)[!.,]|\bhere(?:['’]s| is| are) (?:a|the|what)\b|\blet me know\b|[!?:]$/i;
/** A heading, a list, a table, a quotation or code. */
const STRUCTURE = /^\s*(?:#{1,6} |[-*+] |\d+[.)] |[|>]|```|~~~|---)/;
const LINE = /(.{1,72}|\S+)(?: +|$)/g;
const MAX_PARAGRAPHS = 4;
const MAX_PARAGRAPH_CHARS = 1_500;

export interface Description {
  readonly subject: string;
  readonly body: string;
}

/** The commit of a finished run, whose secrets must be masked. `fallback` names it where the model has not. */
export function describeChange(run: Run, fallback: string): Description {
  const outcome = run.ended?.outcome;
  const { summary = "", commit = "", unreported } = outcome?.kind === "finished" ? outcome : {};
  const [first, ...rest] = commit.trim().split(/\r\n?|\n/);
  const given = asTitle(first);
  const subject = given ?? writtenTitle(run) ?? reportedTitle(run) ?? fallback.trim();
  const characters = [...subject];
  const fitted = characters.length > MAX_SUBJECT ? [...characters.slice(0, MAX_SUBJECT - 1), "…"] : characters;
  const body = (given && rest.join("\n").trim()) || (unreported ? "" : opening(summary));
  return { subject: fitted.join("") || "Make the requested change", body };
}

/** What a run calls its pull request. The `title` agent sees one run only, so it names none that is open already. */
export function titleOf(run: Run): string | undefined {
  return (run.pushed?.base ? writtenTitle(run) : undefined) ?? reportedTitle(run);
}

function writtenTitle(run: Run): string | undefined {
  return asTitle(run.all("run.described").at(-1)?.title);
}

/** After a repair the model may give none, and then the one before it stands. */
function reportedTitle(run: Run): string | undefined {
  return run
    .all("work.finished")
    .map(({ outcome }) => (outcome.kind === "finished" ? asTitle(outcome.title) : undefined))
    .findLast(Boolean);
}

/** The first line, unless that names no change, as "Done." does not. */
export function asTitle(text = ""): string | undefined {
  const [first = ""] = text.trim().split(/\r\n?|\n/, 1);
  const title = first.length > 2 * MAX_SUBJECT ? "" : plain(first);
  return SEVERAL_WORDS.test(title) && !title.startsWith("```") && !CHAT.test(title) ? title : undefined;
}

/** The plain paragraphs that a report opens with, which mostly say why, wrapped as git's readers expect. */
function opening(report: string): string {
  const paragraphs: string[] = [];
  // A heading above the first paragraph only names the report.
  const blocks = report
    .trim()
    .replace(/^#{1,6} .*\s*/, "")
    .split(/\r?\n[ \t]*\r?\n/, MAX_PARAGRAPHS);
  for (const block of blocks) {
    const lines = block.trim().split(/\r?\n/);
    const end = lines.findIndex((line) => STRUCTURE.test(line));
    const text = (end < 0 ? lines : lines.slice(0, end)).join(" ").trim();
    if (text.length > MAX_PARAGRAPH_CHARS) break;
    if (text && !CHAT.test(text)) paragraphs.push(text.replace(EMPHASIS, "$2").replace(LINE, "$1\n").trimEnd());
    if (end >= 0) break;
  }
  return paragraphs.join("\n\n");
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
