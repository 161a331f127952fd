const MAX_LINES = 2000;
const MAX_BYTES = 51_200;

export const MAX_LINE_LENGTH = 2000;

/** What content may take of one result. The rest is left for notes, such as where the whole was saved. */
export const ROOM = { maxLines: MAX_LINES - 4, maxBytes: MAX_BYTES - 512 } as const;

export function fits(output: string): boolean {
  return Buffer.byteLength(output) <= MAX_BYTES && output.split("\n").length <= MAX_LINES;
}

/** The beginning of `text`, cut between characters and, where there are several, between lines. */
export function beginning(text: string, { maxLines, maxBytes }: { maxLines: number; maxBytes: number }): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  const lines = text.slice(0, read).split("\n");
  if (read < text.length && lines.length > 1) lines.pop();
  return lines.slice(0, maxLines).join("\n");
}
