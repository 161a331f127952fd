import { setImmediate } from "node:timers/promises";
import type { Redactor } from "./redact.ts";

/** A file is read a piece at a time, so that it is never one string and other runs go on in between. */
const PIECE_BYTES = 2 ** 19;
/** Each piece is read with this much of its neighbours, which is at least 21,000 characters. */
const MARGIN_BYTES = 2 ** 16;
/** A finding that begins this near a cut may be part of something else. The next piece sees it whole. */
const NEAR_START = 1000;
const NEAR_END = 20_000;

/**
 * The secrets in a file's content or name. They are the redactor's own findings, so whatever keeps a file from being
 * published is masked in the transcript too.
 */
export async function secretsIn(redactor: Redactor, content: Buffer): Promise<string[]> {
  const secrets = new Set<string>();
  for (let at = 0; at < content.length; at += PIECE_BYTES) {
    await setImmediate();
    const [start, end] = [Math.max(0, at - MARGIN_BYTES), at + PIECE_BYTES + MARGIN_BYTES];
    const text = content.toString("utf8", start, end);
    const [first, last] = [start > 0 ? NEAR_START : 0, text.length - (end < content.length ? NEAR_END : 0)];
    for (const found of redactor.find(text)) {
      if (secrets.has(found) || isEmptyArmour(found)) continue;
      const index = text.indexOf(found, first);
      if (index >= 0 && index < last) secrets.add(found);
    }
  }
  return [...secrets];
}

/** Code that reads or writes keys names their first and last lines, with no key in between. */
function isEmptyArmour(found: string): boolean {
  return found.startsWith("-----BEGIN") && !/[A-Za-z0-9+/]{40}/.test(found);
}
