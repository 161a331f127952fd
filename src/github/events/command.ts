import type { ControlIntent, Intent, Request, VerdictIntent, WorkIntent } from "../../session/request.ts";
import { endsInKey } from "../api/comments.ts";
import { comments, MARKDOWN_LIMITS, normalise, parseMarkdown, rewrite, withoutInvisibles } from "../text/syntax.ts";
import { citations, quotedEmail } from "./quotation.ts";

export type Command = Pick<Request, "intent" | "text" | "ask" | "bare" | "base">;

/** What a comment asks for or, with `ignore`, why it asks for nothing. */
export type Reading = Command | { readonly intent: "ignore"; readonly reason: string };

/** The name after `@` where no App gives one. */
export const DEFAULT_SLUG = "countersign";

const VERDICTS: readonly VerdictIntent[] = ["approve", "always", "deny"];
const CONTROLS: readonly ControlIntent[] = ["stop", "status", "undo", "redo", "retry", "reset", "remember", "help"];
const NAMED_WORK: readonly WorkIntent[] = ["plan", "review", "triage"];
/** Any other word after `/agent` begins a task. */
export const COMMAND_WORDS: readonly Intent[] = [...NAMED_WORK, ...VERDICTS, ...CONTROLS];

/** French keyboards put a space before the mark, and Chinese and Japanese ones have marks of their own. */
const CLOSING_MARK = /\s?[.!。！]$/;
const VERDICT = /^(approve|always|deny)(?:\s+`?([0-9a-f]{8})`?)?(?:\s?[.!。！]|\s*[:：](.*))?$/is;

/** Phones make a dash of two hyphens. Later in a task, the option is more likely part of a command that it quotes. */
const BASE_OPTION = new RegExp(
  `^((?:${[...NAMED_WORK, ...CONTROLS].join("|")})[.,:!]?\\s+)?\`?[-–—]{1,2}base\`?(?:\\s*[=:]\\s*|\\s+|$)(\\S*)\\s*`,
  "i",
);

/** Stands for a character that a reader does not see, so that offsets hold until invisible ones are dropped. */
const UNSEEN = "\u200B";

interface Line {
  /** What the author says on it, with code and quotations blotted out. */
  readonly said: string;
  /** What a reader sees on it. */
  readonly shown: string;
  /** Whether it introduces a quoted e-mail. */
  readonly attribution: boolean;
}

/**
 * Finds the first command in a comment, reading it as GitHub renders it. So a line straight below a quotation, with no
 * blank line between, is part of that quotation. In a `reply` to a review comment, a verdict needs no `/agent`.
 */
export function parseCommand(markdown: string, { slug, reply = false }: { slug: string; reply?: boolean }): Reading {
  const name = `(?:/agent|@${slug.replace(/\W/g, "\\$&")}(?:\\[bot\\])?)`;
  const mentioned = new RegExp(name, "i").test(markdown);
  const none = ignore(`No line begins with /agent or @${slug}, outside quotations, code and HTML comments.`);
  if (!mentioned && !(reply && /approve|always|deny/i.test(markdown))) return none;
  // With a personal token we write as someone who has write access, and what we write repeats the model's words.
  if (endsInKey(markdown)) return ignore("The text ends in the hidden key of the agent's own comments.");

  const lines = readLines(normalise(markdown));
  if (!lines) return ignore(`The text is past the limits for a command: ${MARKDOWN_LIMITS}.`);

  const address = new RegExp(`^${name}(?:[,:]?\\s+|[,:.!?]?$)`, "i");
  const first = lines.findIndex((line) => line.said !== "");
  let reading = none;
  for (const [index, line] of lines.entries()) {
    const addressed = address.test(line.said) && address.test(line.shown.trim());
    const words = addressed ? line.shown.trim().replace(address, "") : line.shown.trim();
    const verdict = readVerdict(words);
    if (verdict && index === first && (addressed || (reply && !line.said.startsWith("`")))) {
      const text = verdict.intent === "deny" ? join(verdict.text, textOf(lines.slice(index + 1))) : "";
      return { ...verdict, text, ...(!addressed && { bare: true }) };
    }
    if (addressed && !verdict) return readWork(words, textOf(lines.slice(index + 1)));
    if (addressed) reading = ignore("A verdict counts only on the first line that is not quoted.");
  }
  return reading;
}

export function isVerdict(intent: Intent): intent is VerdictIntent {
  return VERDICTS.some((verdict) => verdict === intent);
}

export function isNamedWork(intent: Intent): boolean {
  return NAMED_WORK.some((work) => work === intent);
}

function ignore(reason: string): Reading {
  return { intent: "ignore", reason };
}

function readLines(source: string): Line[] | undefined {
  const tree = parseMarkdown(source, { html: true });
  if (!tree) return undefined;
  const { quoted, code } = citations(source, tree);
  const blot = (mark: string) => ({ inside: (text: string) => text.replace(/[^\n]/g, mark) });

  const shown = rewrite(source, comments(source, tree), { inside: (text) => UNSEEN.repeat(text.length) });
  const withoutCode = rewrite(shown, code, blot("`"));
  const email = quotedEmail(withoutCode);
  const unquoted = rewrite(rewrite(withoutCode, quoted, blot(" ")), email.attributions, blot(" ")).split("\n");
  const attributed = new Set(email.attributions.map(({ start }) => start));

  let offset = 0;
  return shown
    .slice(0, email.from)
    .split("\n")
    .map((line, index) => {
      const attribution = attributed.has(offset);
      offset += line.length + 1;
      const said = line === "" ? "" : withoutInvisibles(unquoted[index] ?? "").trim();
      return { said, shown: withoutInvisibles(line), attribution };
    });
}

/** Keeps code and what the author chose to quote, but not the e-mail that a reply drags along. */
function textOf(lines: readonly Line[]): string {
  let inEmail = false;
  const own = lines.filter((line) => {
    inEmail = line.attribution || (inEmail && line.said === "");
    return !inEmail;
  });
  return own.map((line) => line.shown).join("\n");
}

function readVerdict(words: string): Command | undefined {
  const [, word, ask, reason] = VERDICT.exec(words) ?? [];
  const intent = VERDICTS.find((verdict) => verdict === word?.toLowerCase());
  if (!intent || (reason !== undefined && intent !== "deny")) return undefined;
  return { intent, text: reason ?? "", ...(ask && { ask: ask.toLowerCase() }) };
}

function readWork(words: string, below: string): Command {
  const [option, word = "", written = ""] = BASE_OPTION.exec(words) ?? [];
  if (!option) return readIntent(words, below);
  const { intent, text } = readIntent(`${word}${words.slice(option.length)}`.trim(), below);
  const base = /^[`"'“‘]*(?:refs\/heads\/|origin\/)?(.{0,255}?)[`"'”’.,:;]*$/.exec(written)?.[1] ?? "";
  return { intent, text, base };
}

function readIntent(words: string, below: string): Command {
  const control = CONTROLS.find((word) => word === words.replace(CLOSING_MARK, "").toLowerCase());
  if (control) return { intent: control, text: "" };

  const [head = "", word] = /^([a-z]+)[.,:!]?(?:\s+|$)/i.exec(words) ?? [];
  const intent = NAMED_WORK.find((work) => work === word?.toLowerCase()) ?? "task";
  const text = join(intent === "task" ? words : words.slice(head.length), below);
  return { intent: intent === "task" && text === "" ? "help" : intent, text };
}

/** Blank lines around the text go. The indentation of its first line stays, since that may be code. */
function join(words: string, below: string): string {
  const text = `${words.trim()}\n${below}`.trimEnd();
  return text.slice(text.lastIndexOf("\n", text.search(/\S/)) + 1);
}
