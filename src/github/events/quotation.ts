import { HTML_COMMENT, type MarkdownNode, type Span, spanOf, walk } from "../text/syntax.ts";

const TAG = /<(\/?)(blockquote|q|pre|code|kbd|samp|tt|script|style|textarea)(?=[\s>])/gi;
/** GitHub shows these tags as text, so one that a sentence only mentions opens nothing. */
const ESCAPED_TAGS = ["script", "style", "textarea"];

/** The parts of a comment that its author shows but does not say, each list in order. */
export function citations(source: string, tree: MarkdownNode): { quoted: Span[]; code: Span[] } {
  const quoted: Span[] = [];
  const code: Span[] = [];
  const neverClosed = ESCAPED_TAGS.filter((name) => !new RegExp(`</${name}`, "i").test(source));
  let open: { name: string; depth: number; span: { start: number; end: number } } | undefined;
  for (const node of walk(tree)) {
    const { start, end } = spanOf(node);
    if (node.type === "blockquote") quoted.push({ start, end });
    if (node.type === "code" || node.type === "inlineCode") code.push({ start, end });
    if (node.type !== "html") continue;

    const html = source.slice(start, end).replace(HTML_COMMENT, (comment) => " ".repeat(comment.length));
    for (const { 0: tag, 1: closing, 2: spelling = "", index } of html.matchAll(TAG)) {
      const name = spelling.toLowerCase();
      if (neverClosed.includes(name) && !html.includes("\n")) continue;
      if (!open && !closing) {
        open = { name, depth: 0, span: { start: start + index, end: source.length } };
        (name === "blockquote" || name === "q" ? quoted : code).push(open.span);
      }
      if (open?.name !== name) continue;
      open.depth += closing ? -1 : 1;
      if (open.depth > 0) continue;
      open.span.end = start + index + tag.length + 1;
      open = undefined;
    }
  }
  return { quoted, code };
}

/** "On …, someone wrote:", with a time, a year or an address in it. Mail programs may wrap it once. */
const ATTRIBUTION = new RegExp(
  String.raw`^(?:On|Am|Le|El|Il|Em|Op) (?=.{0,200}(?:\d:\d\d|\b20\d\d\b|\w@\w))(?:.{0,200}\n(?![/@]))??.{0,200}?\b` +
    String.raw`(?:wrote|a écrit|escribió|ha scritto|escreveu|(?:schrieb|schreef) .{1,200}(?:\n.{1,200}>)??)\s?: *$`,
  "gm",
);

const SENDER = "From|Von|De|Da|Van|Från|Fra|Od|От|发件人|寄件者|差出人|보낸 사람";
/** A sender and a recipient alone prove nothing: people write "From:" and "To:" of whatever should change. */
const DATE_OR_SUBJECT =
  "Sent|Date|Subject|Gesendet|Datum|Envoyé|Enviad[oa](?: el| em)?|Fecha|Data|Inviato|Verzonden|Skickat|Sendt|Dato|" +
  "Wysłane|Odesláno|Отправлено|Дата|发送时间|日期|寄件日期|送信日時|日時|보낸 날짜";

const field = (names: string): string => String.raw`\*{0,2}(?:${names})\*{0,2}[^\S\n]?[:：]`;

/** What Outlook and its like put above the old message, which follows without any `>`. */
const OLD_MESSAGE = new RegExp(
  String.raw`^(?:-{2,20} ?(?:Original|Forwarded) message ?-{2,20} *$|(?:_{10,100}\n{1,2})?${field(SENDER)}.{1,300}\n` +
    String.raw`(?:${field("To|An|À|Para|A|Aan")}(?:.{1,300}\n){1,4}?)?${field(DATE_OR_SUBJECT)})`,
  "im",
);

/** GitHub masks the addresses in a reply as `***@***.***`. */
const ADDRESS = /[\w*]@[\w*]/;
const NOTIFICATION_FOOTER = "Reply to this email directly";

/**
 * Finds the old message in a reply sent by e-mail: the lines that introduce a `>` quotation, below which the author
 * may go on writing, and the offset from which everything is someone else's. Code in `text` is all backticks.
 */
export function quotedEmail(text: string): { attributions: Span[]; from: number } {
  const attributions: Span[] = [];
  let from = OLD_MESSAGE.exec(text)?.index ?? text.length;
  for (const { 0: line, index } of text.slice(0, from).matchAll(ATTRIBUTION)) {
    const end = index + line.length;
    const next = text.slice(end).trimStart()[0];
    // "On 2026-01-05 the nightly job wrote:", and its log.
    if (next === "`" && !ADDRESS.test(line)) continue;
    if (next !== ">") {
      from = index;
      break;
    }
    attributions.push({ start: index, end });
  }
  const all = [...attributions, ...notifications(text.slice(0, from))];
  return { attributions: all.sort((one, other) => one.start - other.start), from };
}

/** The line that begins each quoted notification from GitHub, which is known by its footer in any mail program. */
function* notifications(text: string): Generator<Span> {
  let offset = 0;
  let attribution: Span | undefined;
  let first: Span | undefined;
  for (const line of text.split("\n")) {
    const span = { start: offset, end: offset + line.length };
    offset = span.end + 1;
    if (line.startsWith(">")) {
      first ??= attribution ?? span;
      attribution = undefined;
      if (line.includes(NOTIFICATION_FOOTER)) yield first;
      continue;
    }
    first = undefined;
    const words = line.trim();
    if (words)
      attribution = /^[^/@].*[:：]$/.test(words) && ADDRESS.test(words) && /\d:\d\d/.test(words) ? span : undefined;
  }
}
