import type { ControlIntent, Intent, Request, VerdictIntent, WorkIntent } from "../../session/request.ts";
import { endsInKey } from "../api/comments.ts";
import {
  comments,
  HTML_COMMENT,
  isWithinLimits,
  MARKDOWN_LIMITS,
  MAX_LENGTH,
  normalise,
  parseMarkdown,
  rewrite,
  withoutInvisibles,
} from "../text/syntax.ts";
import { citations, quotedEmail } from "./quotation.ts";

/** A command that cannot be carried out becomes `help`, whose `text` then says why. */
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
  const name = namesOf(slug);
  const mentioned = new RegExp(name, "i").test(markdown);
  const none = ignore(`No line begins with /agent or @${slug}, outside quotations, code and HTML comments.`);
  if (!mentioned && !(reply && /approve|always|deny/i.test(markdown))) return none;

  const source = normalise(markdown);
  const address = new RegExp(`^${name}(?:[,:]?\\s+|[,:.!?]?$)`, "i");
  const { lines, unread } = readStart(source.slice(0, MAX_LENGTH));
  const command = findCommand(lines, address, reply);
  if (!command) {
    const missed = unread.some((line) => address.test(line.trim()));
    if (!missed) return none;
    return refuse(
      `The text up to your command is past what I can read: outside code blocks, ${MARKDOWN_LIMITS}. Put the command on the first line, and the rest below it.`,
    );
  }
  if (source.length > MAX_LENGTH && command.text !== "")
    return refuse(`This text is past the limit of ${MAX_LENGTH.toLocaleString("en")} characters. Send a shorter one.`);
  if (mayBeOurs(markdown, slug)) {
    if (command.bare) return ignore("The text ends in the hidden key of the agent's own comments.");
    return refuse("This text ends in the hidden key of my own comments. Remove that, or begin with the command.");
  }
  return command;
}

/**
 * With a personal token we write as someone who has write access, and what we write repeats the model's words. But it
 * never opens with a command, as a person's text does who pastes one of ours below it.
 */
export function mayBeOurs(markdown: string, slug: string): boolean {
  return endsInKey(markdown) && !new RegExp(`^\\s*${namesOf(slug)}`, "i").test(markdown);
}

function namesOf(slug: string): string {
  return `(?:/agent|@${slug.replace(/\W/g, "\\$&")}(?:\\[bot\\])?)`;
}

function findCommand(lines: readonly Line[], address: RegExp, reply: boolean): Command | undefined {
  const first = lines.findIndex((line) => line.said !== "");
  let reading: Command | undefined;
  for (const [index, line] of lines.entries()) {
    const addressed = address.test(line.said) && address.test(line.shown.trim());
    const words = addressed ? line.shown.trim().replace(address, "") : line.shown.trim();
    const verdict = readVerdict(words);
    if (verdict && index === first && (addressed || (reply && !line.said.startsWith("`")))) {
      const text = verdict.intent === "deny" ? join(verdict.text, textOf(lines.slice(index + 1))) : "";
      return { ...verdict, text, ...(!addressed && { bare: true }) };
    }
    if (addressed && !verdict) return readWork(words, textOf(lines.slice(index + 1)));
    if (addressed)
      reading = refuse("A verdict counts only on the first line that is not quoted. Post it again by itself.");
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

export function refuse(why: string): Command {
  return { intent: "help", text: `I have not acted on this. ${why}` };
}

/** As many lines as can be parsed. The `unread` ones after them give no command, but still belong to its text. */
function readStart(source: string): { lines: Line[]; unread: string[] } {
  const whole = readLines(source);
  if (whole) return { lines: whole, unread: [] };
  const all = source.split("\n");
  let [fits, fails] = [0, all.length];
  while (fails - fits > 1) {
    const middle = Math.floor((fits + fails) / 2);
    if (isWithinLimits(all.slice(0, middle).join("\n"))) fits = middle;
    else fails = middle;
  }
  const unread = withoutInvisibles(all.slice(fits).join("\n").replace(HTML_COMMENT, "")).split("\n");
  const read = readLines(all.slice(0, fits).join("\n")) ?? [];
  // Fewer lines come back where a quoted e-mail begins, and all that follows is part of that.
  if (read.length < fits) return { lines: read, unread: [] };
  return { lines: [...read, ...unread.map((shown) => ({ said: "", shown, attribution: false }))], unread };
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
