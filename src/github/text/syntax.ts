import { fromMarkdown } from "mdast-util-from-markdown";

type Root = ReturnType<typeof fromMarkdown>;
export type MarkdownNode = Root | Root["children"][number];

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The most that GitHub is known to store for a comment. */
export const MAX_LENGTH = 262_144;
const MAX_NESTING = 20;
const MAX_CONTAINERS = 2_000;
const MAX_LOOKAHEAD = 2_000_000;

export const MARKDOWN_LIMITS =
  `${MAX_NESTING} levels of nesting, ${MAX_CONTAINERS} lines of lists and quotations ` +
  "(fewer in a longer text), and no long paragraph full of HTML comments or runs of backticks";

const CONTAINERS = /^(?:[ \t]*(?:>|(?:[-+*]|\d{1,9}[.)])(?=[ \t]|$)))+/;

/** They never decide what is code, quotation or comment, and the parser is quadratic on unbalanced ones. */
const DECORATION = ["attention", "labelStartImage", "labelStartLink", "labelEnd", "characterReference"];
const HIDDEN_MARKUP = ["htmlFlow", "htmlText", "autolink", "definition"];

/** Offsets in a parsed tree hold only for text in this form. */
export function normalise(text: string): string {
  return text.replace(/^\uFEFF+/, "").replace(/\r\n?/g, "\n");
}

/**
 * The structure of normalised Markdown, or nothing if it is too long or, outside fenced code, past `MARKDOWN_LIMITS`.
 * With `html: false` it is read as it will be once its HTML and link definitions are escaped.
 */
export function parseMarkdown(source: string, { html }: { html: boolean }): Root | undefined {
  if (source.length > MAX_LENGTH) return undefined;
  const disabled = html ? DECORATION : [...DECORATION, ...HIDDEN_MARKUP];
  const parse = (text: string): Root => fromMarkdown(text, { extensions: [{ disable: { null: disabled } }] });
  if (isWithinLimits(source)) return parse(source);

  // What a code block holds decides nothing, so it can be blotted out, if the parser then agrees that it was code.
  const guessed = [...likelyCode(source)];
  const blotted = rewrite(source, guessed, { inside: (text) => text.replace(/\S/g, "x") });
  if (!isWithinLimits(blotted)) return undefined;
  const tree = parse(blotted);
  const blocks = [...walk(tree)].filter(({ type }) => type === "code").map(spanOf);
  let next = 0;
  const isCode = ({ start, end }: Span): boolean => {
    while ((blocks[next]?.end ?? Infinity) < end) next++;
    return (blocks[next]?.start ?? Infinity) < start;
  };
  return guessed.every(isCode) ? tree : undefined;
}

/** The lines between what look like fences, except blank ones and those that could be fences themselves. */
function* likelyCode(source: string): Generator<Span> {
  let fence: string | undefined;
  for (const { 0: line, index: start } of source.matchAll(/[^\n]+/g)) {
    const [, marks, rest = ""] = /^[ \t]*(`{3,}|~{3,})([^\n]*)/.exec(line) ?? [];
    if (marks && !fence) fence = marks.startsWith("`") && rest.includes("`") ? undefined : marks;
    else if (marks && fence && marks.startsWith(fence) && rest.trim() === "") fence = undefined;
    else if (!marks && fence && line.trim() !== "") yield { start, end: start + line.length };
  }
}

export function isWithinLimits(source: string): boolean {
  return !hasTooManyContainers(source) && lookahead(source) <= MAX_LOOKAHEAD;
}

/** Each line of a list or quotation, and each underlined heading, makes the parser go over what came before. */
function hasTooManyContainers(source: string): boolean {
  let total = 0;
  let depth = 0;
  const lines = source.split("\n");
  for (const line of lines) {
    const markers = CONTAINERS.exec(line)?.[0].match(/[-+*>.)]/g)?.length;
    depth = markers ?? (/[^ \t]/.test(line) ? depth : 0);
    total += depth + (/^[ \t]*[=-]+[ \t]*$/.test(line) ? 1 : 0);
    if (depth > MAX_NESTING || total * lines.length > MAX_CONTAINERS ** 2) return true;
  }
  return false;
}

/** From each opener that is never closed, the parser reads to the end of the paragraph. This bounds that work. */
function lookahead(source: string): number {
  let total = 0;
  for (const paragraph of source.split("\n\n")) {
    const openers = (paragraph.match(/<[!?]/g)?.length ?? 0) + new Set(paragraph.match(/`+/g)).size;
    total += openers * paragraph.length;
  }
  return total;
}

/** A node and everything in it, in the order of the source. */
export function* walk(node: MarkdownNode): Generator<MarkdownNode> {
  yield node;
  if ("children" in node) for (const child of node.children) yield* walk(child);
}

export function spanOf(node: MarkdownNode): Span {
  return { start: node.position?.start.offset ?? 0, end: node.position?.end.offset ?? 0 };
}

/** An HTML comment that is never closed hides all that follows. */
export const HTML_COMMENT = /<!--(?:-?>|[\s\S]*?(?:-->|$))/g;

/** HTML comments, and the `[//]: # (…)` idiom, which is a link definition that leads nowhere. */
export function* comments(source: string, tree: Root): Generator<Span> {
  for (const node of walk(tree)) {
    const { start, end } = spanOf(node);
    if (node.type === "definition" && (node.url === "#" || node.url === "")) yield { start, end };
    if (node.type !== "html") continue;
    for (const match of source.slice(start, end).matchAll(HTML_COMMENT)) {
      yield { start: start + match.index, end: start + match.index + match[0].length };
    }
  }
}

/** Rewrites the text inside and outside `spans`, which are in order of their starts and may overlap. */
export function rewrite(
  source: string,
  spans: Iterable<Span>,
  {
    inside = String,
    outside = String,
  }: { inside?: (text: string) => string; outside?: (text: string, beforeSpan: boolean) => string },
): string {
  let result = "";
  let at = 0;
  for (const { start, end } of spans) {
    if (end <= at) continue;
    result += outside(source.slice(at, start), true) + inside(source.slice(Math.max(at, start), end));
    at = end;
  }
  return result + outside(source.slice(at), false);
}

export function withoutInvisibles(text: string): string {
  return text.replace(/\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]/gu, "");
}
