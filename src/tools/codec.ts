import { isUtf8 } from "node:buffer";

const BOM = "\uFEFF";

/** A file's text. `body` keeps each line's own ending, so encoding it again gives the same bytes. */
export interface Text {
  readonly bom: boolean;
  readonly body: string;
}

/** Part of a text whose line endings are all LF. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Gives nothing unless the bytes are UTF-8, since any others would not survive being written back. */
export function decode(bytes: Buffer): Text | undefined {
  return isUtf8(bytes) ? parse(bytes.toString()) : undefined;
}

export function parse(content: string): Text {
  const bom = content.startsWith(BOM);
  return { bom, body: bom ? content.slice(1) : content };
}

export function serialise({ bom, body }: Text): string {
  return bom ? BOM + body : body;
}

export function toLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** New content for a whole file, with its BOM and its usual line ending. A CRLF in `content` is taken as meant. */
export function overwrite(old: Text, content: string): Text {
  const { bom, body } = parse(content);
  const crlfs = old.body.split("\r\n").length - 1;
  const lfs = old.body.split("\n").length - 1 - crlfs;
  return { bom: bom || old.bom, body: crlfs > lfs && !body.includes("\r\n") ? body.replaceAll("\n", "\r\n") : body };
}

/**
 * Puts `replacement` in place of each span of `toLf(text.body)`. Spans are in order and do not overlap.
 * What a span and the replacement share at either end is left alone; new lines end like the line they start on.
 */
export function splice(text: Text, spans: readonly Span[], replacement: string): Text {
  const { body } = text;
  const plain = toLf(body);
  const inBody = offsetsIn(body);
  const lastBreak = body.lastIndexOf("\n");
  let result = "";
  let copied = 0;
  let lineBreak = -1;
  for (const span of spans) {
    const { head, tail } = sharedEnds(plain.slice(span.start, span.end), replacement);
    const start = inBody(span.start + head);
    if (lineBreak < start) lineBreak = start > lastBreak ? lastBreak : body.indexOf("\n", start);
    const added = replacement.slice(head, replacement.length - tail);
    result += body.slice(copied, start) + (body[lineBreak - 1] === "\r" ? added.replaceAll("\n", "\r\n") : added);
    copied = inBody(span.end - tail);
  }
  return { bom: text.bom, body: result + body.slice(copied) };
}

/** Turns offsets in `toLf(body)`, asked for in order, into offsets in `body`. */
function offsetsIn(body: string): (offset: number) => number {
  let returns = 0;
  let next = body.indexOf("\r\n");
  return (offset) => {
    for (; next !== -1 && next < offset + returns; returns++) next = body.indexOf("\r\n", next + 2);
    return offset + returns;
  };
}

function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}
