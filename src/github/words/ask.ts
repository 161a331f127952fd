import type { Answer, Ask, AskItem, AskState } from "../../session/ask.ts";
import { reveal, revealLine } from "../../session/reveal.ts";
import { MAX_BODY } from "../api/connection.ts";
import { conditionsOf } from "../api/roles.ts";
import { code, fenced, plain, prose } from "../text/markdown.ts";
import { warningsFor } from "./ask-warnings.ts";
import { mention } from "./phrases.ts";

export interface AskContext {
  readonly expiresAt: Date;
  /** Roles, `@user` and `@org/team`. */
  readonly approvers: readonly string[];
  readonly inReviewThread: boolean;
  /** The logins of those to notify. */
  readonly requesters?: readonly string[];
}

/** Of a reason or a reply. Unlike what would run, these may be cut. */
const QUOTED_CHARACTERS = 600;
const LISTED_APPROVERS = 20;
const LISTED_REQUESTERS = 5;
/** For the comment's key, and for either the approvers or the answer, with every character of it escaped. */
const RESERVED_ROOM = 5_000;

/** The comment that shows an ask. It notifies only the requesters, and never cuts what would happen: see `fitsInComment`. */
export function renderAsk({ ask, answer }: AskState, context: AskContext): string {
  const warnings = warningsFor(ask);
  const blocks = [
    ...(answer
      ? renderAnswer(ask, answer)
      : [`### ${ask.kind === "question" ? "I have a question" : `May I ${wish(ask)}?`}`]),
    warnings.length > 0 && quoted(`[!WARNING]\n${warnings.join("\n\n")}`),
    ...renderShown(ask),
    ask.reason?.trim() && `**The agent's reason,** in its own words:\n\n${quotedWords(ask.reason)}`,
    ...renderRules(ask),
    ...(answer ? [] : [...renderInstructions(ask, context.inReviewThread), renderTerms(ask, context)]),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** Whether a comment can show this ask whole, both before and after it is answered. */
export function fitsInComment(ask: Ask): boolean {
  return roomLeft(ask) >= 0;
}

/** How many more characters its comment could hold. Negative when it does not fit. */
export function roomLeft(ask: Ask): number {
  if (ask.shown.text.length > MAX_BODY) return MAX_BODY - ask.shown.text.length;
  const now = new Date();
  const body = renderAsk({ ask, openedAt: now }, { expiresAt: now, approvers: [], inReviewThread: false });
  return MAX_BODY - RESERVED_ROOM - body.length;
}

/** Completes "May I …?". */
function wish({ kind, items, shown }: Ask): string {
  const needs = (permission: string): boolean => items.some((item) => item.permission === permission);
  if (kind === "budget") return "go on past the budget";
  if (kind === "push") return "push this change although its checks failed";
  if (kind === "publish") return "publish these changes";
  if (kind === "network" || shown.form === "hosts") {
    return `reach ${items.length === 1 ? "this host" : "these hosts"} for the rest of this run`;
  }
  if (needs("doom_loop")) return "repeat this call";
  if (shown.form === "command") return "run this command";
  if (shown.form === "diff") return shown.files.length === 1 ? "change this file" : "change these files";
  if (shown.form === "prose") return "go ahead with this plan";
  if (needs("read")) return "read this file";
  return shown.form === "arguments" ? `use the tool ${exact(shown.tool)}` : "go ahead";
}

function renderShown({ shown, items }: Ask): string[] {
  const text = reveal(shown.text);
  switch (shown.form) {
    case "command":
      return [fenced(text, "sh"), shown.workdir ? `In the folder ${exact(shown.workdir)}.` : ""];
    case "diff": {
      const files = shown.files.map(({ path, blob }) => `- ${exact(path)}${blob ? "" : " (deleted)"}`);
      return [files.join("\n"), fenced(text, "diff")];
    }
    case "hosts": {
      const hosts = fenced(unique(items.map(({ subject }) => revealLine(subject))).join("\n"), "text");
      return text ? [hosts, "Wanted by this command:", fenced(text, "sh")] : [hosts];
    }
    case "arguments":
      return [`The arguments of ${exact(shown.tool)}:`, fenced(text, "json")];
    case "output":
      return [fenced(text, "text")];
    case "statement":
      return text.split(/\n+/).map(plain);
    case "prose":
      // Behind a quotation mark a tab is narrower, and what it made code would become markup.
      return [
        quoted(
          `**In the agent's own words:**\n\n${prose(reveal(shown.text.replaceAll("\r\n", "\n")).replaceAll("\t", "    "))}`,
        ),
      ];
  }
}

/** Each rule once, above the subjects that it caught. */
function renderRules({ items, shown }: Ask): string[] {
  const caught = new Map<string, Set<string>>();
  for (const item of items) {
    const rule = describeRule(item);
    const subjects = caught.get(rule) ?? new Set();
    caught.set(rule, subjects);
    const subject = item.subject === shown.text ? "The whole of it" : exact(item.subject);
    if (item.unknown) subjects.add(`${subject} cannot be known in advance: ${plain(reveal(item.unknown))}`);
    else if (item.subject !== shown.text) subjects.add(subject);
  }
  const lines = [...caught].flatMap(([rule, subjects]) => [`- ${rule}`, ...[...subjects].map((each) => `  - ${each}`)]);
  return lines.length > 0 ? ["**Why this needs an answer**", lines.join("\n")] : [];
}

function describeRule({ permission, rule }: AskItem): string {
  if (!rule) return `No rule for ${exact(permission)} covers this.`;
  const because = rule.because ? ` ${plain(reveal(rule.because))}` : "";
  return `The ${exact(rule.permission)} rule ${exact(rule.pattern)}, from ${exact(rule.source)}.${because}`;
}

function renderInstructions(ask: Ask, inReviewThread: boolean): string[] {
  if (ask.kind === "question") return ["**To answer,** reply with `/agent <your answer>`."];
  // A block of its own gets a copy button.
  const reply = (verdict: string): string => fenced(inReviewThread ? verdict : `/agent ${verdict} ${ask.id}`, "text");
  if (ask.kind === "plan") {
    const decline = "**To turn it down,** with a colon and what you want changed after it:";
    return ["---", "**To have me carry it out,** comment:", reply("approve"), decline, reply("deny")];
  }
  const patterns = listPatterns(ask);
  return [
    "---",
    `**To approve** only this, ${inReviewThread ? "reply in this thread" : "comment"}:`,
    reply("approve"),
    ...(patterns ? ["**To approve, and allow for the rest of this session**", patterns, reply("always")] : []),
    "**To deny,** with a colon and a reason after it if you want to steer me:",
    reply("deny"),
    inReviewThread ? `Outside this thread, name the ask: ${code(`/agent approve ${ask.id}`)}.` : "",
  ];
}

function listPatterns({ items }: Ask): string {
  const lines = items.flatMap(({ permission, always }) => (always ? `- ${exact(permission)}: ${exact(always)}` : []));
  return unique(lines).join("\n");
}

function renderTerms({ kind }: Ask, { approvers, expiresAt, requesters = [] }: AskContext): string {
  const time = `${expiresAt.toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const then = kind === "question" ? "I go on without an answer" : "it counts as denied";
  // A reply to a question is no verdict, so `approvers` does not narrow it.
  const who = describeApprovers(kind === "question" ? ["write"] : approvers);
  const waiting =
    requesters.length > 0 ? `${mention(requesters.slice(0, LISTED_REQUESTERS))}: your request waits for this. ` : "";
  return `${waiting}Who may answer: ${who}. This expires on ${time}, and then ${then}.`;
}

function describeApprovers(approvers: readonly string[]): string {
  if (approvers.includes("write")) return "anyone with write access";
  const describe = (condition: string): string => {
    if (!condition.startsWith("@")) return `anyone with ${plain(condition)} access`;
    return condition.includes("/") ? `members of ${exact(condition)}` : exact(condition);
  };
  const names = approvers.slice(0, LISTED_APPROVERS).map((entry) => conditionsOf(entry).map(describe).join(" among "));
  if (approvers.length > names.length) names.push(`${approvers.length - names.length} more`);
  const proviso = approvers.some((entry) => entry.startsWith("@")) ? " (write access is needed too)" : "";
  return (names.join(", ") || "nobody") + proviso;
}

function renderAnswer(ask: Ask, answer: Answer): string[] {
  const url = answer.request?.origin.url ?? "";
  const source = /^https?:\/\/[\w.:/#-]{1,300}$/.test(url) ? ` [See the answer](${url}).` : "";
  const patterns = answer.verdict === "always" && !answer.releasedBy ? listPatterns(ask) : "";
  return [
    `### ${describeAnswer(answer)}`,
    answer.text?.trim() ? quotedWords(answer.text) : "",
    patterns && `Allowed for the rest of this session:\n\n${patterns}`,
    `I asked ${ask.kind === "question" ? "a question" : `to ${wish(ask)}`} (${code(ask.id)}).${source}`,
  ];
}

function describeAnswer({ verdict, by, releasedBy }: Answer): string {
  const who = by ? ` by ${exact(by)}` : "";
  if (releasedBy) return `✅ Released${who}, with \`always\` on ask ${exact(releasedBy)}`;
  switch (verdict) {
    case "approve":
      return `✅ Approved${who}`;
    case "always":
      return `✅ Approved${who}, with \`always\``;
    case "deny":
      return `🚫 Denied${who}`;
    case "reply":
      return `💬 Answered${who}`;
    case "expired":
      return "⌛ Expired without an answer";
    case "withdrawn":
      return "Withdrawn: this needs no answer any more";
  }
}

function exact(text: string): string {
  return code(revealLine(text), { cell: false });
}

function quotedWords(text: string): string {
  const characters = [...reveal(text.replace(/\s+/g, " "))];
  const cut = characters.length > QUOTED_CHARACTERS ? "…" : "";
  return quoted(plain(characters.slice(0, QUOTED_CHARACTERS).join("")) + cut);
}

function quoted(markdown: string): string {
  return `> ${markdown.replaceAll("\n", "\n> ")}`;
}

function unique(texts: readonly string[]): string[] {
  return [...new Set(texts)];
}
