interface Limits {
  readonly maxLines: number;
  readonly maxBytes: number;
}

const DEFAULT_LIMITS: Limits = { maxLines: 2000, maxBytes: 51_200 };

export const MAX_LINE_LENGTH = 2000;

/** What content may take of one result. The rest is left for notes, such as where the whole was saved. */
export function roomIn({ maxLines, maxBytes } = DEFAULT_LIMITS): Limits {
  return { maxLines: Math.max(1, maxLines - 4), maxBytes: Math.max(Math.ceil(maxBytes / 2), maxBytes - 512) };
}

export function fits(output: string, { maxLines, maxBytes } = DEFAULT_LIMITS): boolean {
  return Buffer.byteLength(output) <= maxBytes && output.split("\n").length <= maxLines;
}

/** The beginning of `text`, cut between characters and, where there are several, between lines. */
export function beginning(text: string, { maxLines, maxBytes }: Limits): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  const lines = text.slice(0, read).split("\n");
  if (read < text.length && lines.length > 1) lines.pop();
  return lines.slice(0, maxLines).join("\n");
}

/** The end of `text`, cut between characters. */
export function ending(text: string, { maxLines, maxBytes }: Limits): string {
  const end = Buffer.from(text).subarray(-maxBytes).toString();
  return end
    .replace(/^\uFFFD{1,3}/, "")
    .split("\n")
    .slice(-maxLines)
    .join("\n");
}
