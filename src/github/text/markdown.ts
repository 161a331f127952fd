import {
  comments,
  HTML_COMMENT,
  type MarkdownNode,
  normalise,
  parseMarkdown,
  rewrite,
  type Span,
  spanOf,
  walk,
  withoutInvisibles,
} from "./syntax.ts";

/** GitHub looks for mentions and references after rendering, so a backslash does not stop it. This does. */
const BREAK = "\u200B";

const MENTION = /(?<![a-z0-9])@(?=[^\s\u200B])/gi;
const MENTION_IN_URL = /(?<=\/)@(?<=https?:\/\/\S{1,200})/gi;
const REFERENCE = String.raw`(?:[\w.-]{1,100}(?:/[\w.-]{1,100})?)?\\?#\d|gh-\d|https?://\S{1,300}?/(?:issues|pull)/\d`;
const CLOSING_KEYWORD = new RegExp(
  String.raw`(?<![a-z0-9])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?![a-z0-9])(?=[\s:*_~>[<]{1,100}(?:${REFERENCE}))`,
  "gi",
);

/**
 * An inline code span that shows `text` on one line. Its pipes are escaped, lest they end a table's cell. Only a table
 * hides that backslash, so pass `{ cell: false }` where the text must be exact and is known to be outside one.
 */
export function code(text: string, { cell = true }: { cell?: boolean } = {}): string {
  const line = text.replace(/\r\n?|\n/g, " ") || " ";
  const content = cell ? line.replaceAll("|", "\\|") : line;
  const ticks = "`".repeat(longestBacktickRun(content) + 1);
  const padding = /^[ `]|[ `]$/.test(content) && /[^ ]/.test(content) ? " " : "";
  return `${ticks}${padding}${content}${padding}${ticks}`;
}

/** A code block that nothing in `text` can close. It must begin a line. */
export function fenced(text: string, language = ""): string {
  const fence = "`".repeat(Math.max(3, longestBacktickRun(text) + 1));
  return `${fence}${language.replace(/[^\w+#.-]/g, "")}\n${text}${text.endsWith("\n") ? "" : "\n"}${fence}`;
}

function longestBacktickRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** `text` on one line, with no formatting, mention or reference. */
export function plain(text: string): string {
  return inert(withoutInvisibles(text.replace(/\s+/g, " ")).trim())
    .replace(/(#|\bgh-|\/(?:issues|pull|discussions)\/)(?=\d)/gi, `$1${BREAK}`)
    .replace(/[\\`*_[\]|~$]|^[-+=#]|(?<=^\d{1,9})[.)]/g, "\\$&")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** Plain text, such as a title or a commit message, that notifies nobody and closes nothing. */
export function inert(text: string): string {
  // A text that opens with a command is taken for a person's, even if it ends in our key.
  const unaddressed = text.replace(/^\s*\/(?=agent)/i, `$&${BREAK}`);
  return closingNothing(unaddressed.replace(MENTION_IN_URL, "%40").replace(MENTION, `@${BREAK}`));
}

/** The same to the eye, but no keyword in it closes an issue. */
export function closingNothing(text: string): string {
  return text.replace(CLOSING_KEYWORD, (keyword) => `${keyword[0]}${BREAK}${keyword.slice(1)}`);
}

/**
 * The model's Markdown, made safe to post as blocks of their own: it notifies nobody, closes nothing, loads no image,
 * hides nothing and leaves no code block open. Code is untouched. What is too tangled to parse is shown as code.
 */
export function prose(markdown: string): string {
  const source = normalise(markdown);
  // The extra paragraph shows whether what we write next would be swallowed by an open fence.
  const tree = parseMarkdown(`${source}\n\n.`, { html: false });
  if (!tree) return fenced(source);
  const safe = rewrite(source, codeSpans(source, tree), { outside: defuse });
  const last = tree.children.at(-1);
  const fence = last?.type === "code" && /`+|~+/.exec(source.slice(spanOf(last).start))?.[0];
  return fence ? `${safe}${safe.endsWith("\n") ? "" : "\n"}${fence}` : safe;
}

function* codeSpans(source: string, tree: MarkdownNode): Generator<Span> {
  let table = false;
  for (const node of walk(tree)) {
    const span = spanOf(node);
    const text = source.slice(span.start, span.end);
    if (node.type === "paragraph" || node.type === "heading") table = text.split("\n").some(isTableRule);
    // GitHub splits a table into cells first, so there a span cannot reach across a pipe or a line.
    if (node.type === "code" || (node.type === "inlineCode" && !(table && /(?<!\\)\||\n/.test(text)))) yield span;
  }
}

function isTableRule(line: string): boolean {
  return /^[\s>|:-]+$/.test(line) && line.includes("-") && /[|:]/.test(line);
}

/** What stays as it is, an escape or a simple autolink, comes first. The rest is the start of something to escape. */
const MARKUP = new RegExp(
  [
    String.raw`\\[^<]|<https?://[^\s<>\x60]+>`,
    String.raw`\\?<|\x60|&(?=#|commat;|num;)|!+\[?|(?<=\]):`,
    // A link whose target could swallow the backtick that opens the next code span.
    String.raw`(?<=\])\((?!(?:[^\s\x60()\\]|\([^\s\x60()\\]*\))*(?: "[^"\x60\\\n]*")?\))`,
  ].join("|"),
  "g",
);

function defuse(text: string, beforeCode: boolean): string {
  const escaped = text.replace(MARKUP, (markup) => {
    if (markup === "<" || markup === "\\<") return "&lt;";
    if (markup.startsWith("!")) return markup.endsWith("[") ? "[" : markup;
    if (markup === "&") return "&amp;";
    return markup.length === 1 ? `\\${markup}` : markup;
  });
  // GitHub reads a bare address up to the next space, through the backtick of a code span that follows.
  const touchesAddress = beforeCode && /:\/\/|www\./i.test(escaped.split(/\s/).at(-1) ?? "");
  return inert(escaped) + (touchesAddress ? " " : "");
}

/** What a reader of the rendered text can see: nothing is left in it that only the model would read. */
export function visible(markdown: string): string {
  const source = normalise(markdown);
  if (!source.includes("<!--") && !source.includes("]:")) return withoutInvisibles(source);
  const tree = parseMarkdown(source, { html: true });
  return withoutInvisibles(
    tree ? rewrite(source, comments(source, tree), { inside: () => "" }) : source.replace(HTML_COMMENT, ""),
  );
}

/** Our own Markdown, cut to `limit` characters with a note. What was code stays code, or else is made safe. */
export function truncate(markdown: string, limit: number): string {
  if (markdown.length <= limit) return markdown;
  const note = "\n\n*The rest was cut: GitHub allows no more here.*";
  const source = normalise(markdown);
  for (let room = limit - note.length; ; room = Math.floor(room * 0.9)) {
    const head = source.slice(0, Math.max(0, room - 16)).replace(/[\uD800-\uDBFF]$/, "");
    const last = parseMarkdown(head, { html: true })?.children.at(-1);
    const from = last ? head.lastIndexOf("\n", spanOf(last).start) + 1 : 0;
    const cut = head.slice(0, from) + prose(head.slice(from)) + note;
    if (cut.length <= limit || head === "") return cut;
  }
}
