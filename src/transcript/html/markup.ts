// People, repositories and the model write most of a page. Whatever is not a `Markup` is written as text.
import markdownIt from "markdown-it";
import { printable } from "../markdown/markup.ts";

const BLOCK_CHARACTERS = 60_000;
const LINE_CHARACTERS = 200;

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

// Links and images show as they were typed, so that none loads anything or hides where it leads.
const markdown = markdownIt({ breaks: true }).disable(["link", "image", "autolink", "reference", "entity"]);
markdown.core.ruler.push("subordinate", ({ tokens }) => {
  for (const token of tokens) {
    // No heading may pass for one of the page's own.
    if (token.type.startsWith("heading_")) token.tag = "h4";
    // The content security policy refuses the inline style that aligns a column.
    const style = token.attrGet("style");
    if (style) token.attrs = [["class", String(style).replace("text-align:", "")]];
  }
});

/** Attributes must be in double quotes. */
export function h(strings: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(strings.reduce((source, string, index) => source + write(values[index - 1]) + string));
}

function write(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(write).join("");
  return content || content === 0 ? markdown.utils.escapeHtml(printable(String(content))) : "";
}

export function prose(text: string, { whole = false } = {}): Markup {
  return h`<div class="prose">${new Markup(markdown.render(printable(whole ? text : clip(text))))}</div>`;
}

export function code(text: string): Markup {
  return h`<code>${text}</code>`;
}

export function pre(text: string): Markup {
  return h`<pre><code>${clip(text).trimEnd()}</code></pre>`;
}

export function folded(summary: Content, body: Content, { open = false, kind = "aside" } = {}): Markup {
  return h`<details class="${kind}"${open && " open"}><summary>${summary}</summary><div>${body}</div></details>`;
}

export function note(content: Content, tone: Tone = "quiet"): Markup {
  return h`<p class="note ${tone}">${content}</p>`;
}

export type Tone = "good" | "bad" | "warn" | "busy" | "quiet";

export function badge(text: string, tone: Tone): Markup {
  return h`<span class="badge ${tone}">${text}</span>`;
}

/** An address that is not a web address gives no link. */
export function link(label: Content, url: string | undefined): Markup {
  return url && /^https?:\/\//.test(url) ? h`<a href="${url}" rel="noreferrer">${label}</a>` : h`${label}`;
}

export function firstLine(text: string): string {
  const whole = text.trim();
  const [line = ""] = whole.slice(0, LINE_CHARACTERS).split("\n");
  return line.length < whole.length ? `${line.trimEnd()} …` : line;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;
}

export function clip(text: string): string {
  if (text.length <= BLOCK_CHARACTERS) return text;
  const gap = `… ${count(text.length - BLOCK_CHARACTERS, "character")} only in the journal …`;
  return `${text.slice(0, BLOCK_CHARACTERS / 2)}\n${gap}\n${text.slice(-BLOCK_CHARACTERS / 2)}`;
}
