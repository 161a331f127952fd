import { LIMITS } from "../limits.ts";
import { ConfigError } from "../problems.ts";

export interface SourceFile {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export function decode({ path, bytes }: SourceFile): string {
  if (bytes.length > LIMITS.bytes) {
    const message = `The file is larger than ${LIMITS.bytes / 1024} KiB. Shorten it, or move a part to another file.`;
    throw new ConfigError([{ file: path, line: 1, message }]);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new ConfigError([{ file: path, line: 1, message: "The file is not UTF-8. Save it as UTF-8." }], { cause });
  }
}

/** Text pasted from a page brings characters that look right. In a pattern they would keep a deny from matching. */
export function pastingFix(text: string): string | undefined {
  if (/[\u00a0\u200b\u202f\u3000]/.test(text)) return "It has a no-break or invisible space. Type plain spaces.";
  if (/^\s*[“”‘’]/.test(text)) return "Replace the curly quotes with straight ones.";
  return text.startsWith("```") ? "Remove the Markdown fence around the settings." : undefined;
}
