import { HTML_COMMENT, type MarkdownNode, type Span, spanOf, walk } from "../text/syntax.ts";

const TAG = /<(\/?)(blockquote|q|pre|code|kbd|samp|tt|script|style|textarea)(?=[\s>])/gi;

/** The parts of a comment that its author shows but does not say, each list in order. */
export function citations(source: string, tree: MarkdownNode): { quoted: Span[]; code: Span[] } {
  const quoted: Span[] = [];
  const code: Span[] = [];
  let open: { name: string; depth: number; span: { start: number; end: number } } | undefined;
  for (const node of walk(tree)) {
    const { start, end } = spanOf(node);
    if (node.type === "blockquote") quoted.push({ start, end });
    if (node.type === "code" || node.type === "inlineCode") code.push({ start, end });
    if (node.type !== "html") continue;

    const html = source.slice(start, end).replace(HTML_COMMENT, (comment) => " ".repeat(comment.length));
    for (const { 0: tag, 1: closing, 2: spelling = "", index } of html.matchAll(TAG)) {
      const name = spelling.toLowerCase();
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

/** What Outlook and its like put above the old message, which follows without any `>`. */
const OLD_MESSAGE =
  /^(?:-{2,20} ?(?:Original|Forwarded) message ?-{2,20} *$|\*{0,2}(?:From|Von|De) ?:.{1,300}\n\*{0,2}(?:Sent|Date|To|Gesendet|Envoyé|Enviado) ?:)/im;

/**
 * Finds the old message in a reply sent by e-mail: the lines that introduce a `>` quotation, below which the author
 * may go on writing, and the offset from which everything is someone else's.
 */
export function quotedEmail(text: string): { attributions: Span[]; from: number } {
  const attributions: Span[] = [];
  const header = OLD_MESSAGE.exec(text)?.index ?? text.length;
  for (const { 0: line, index } of text.slice(0, header).matchAll(ATTRIBUTION)) {
    const end = index + line.length;
    if (!text.slice(end).trimStart().startsWith(">")) return { attributions, from: index };
    attributions.push({ start: index, end });
  }
  return { attributions, from: header };
}
