import type { Redactor } from "./redact.ts";

/**
 * The secrets in a file's content or name. They are the redactor's own findings, so whatever keeps a file from being
 * published is masked in the transcript too.
 */
export function secretsIn(redactor: Redactor, content: Buffer | string): string[] {
  return redactor.find(content.toString()).filter((found) => !isEmptyArmour(found));
}

/** Code that reads or writes keys names their first and last lines, with no key in between. */
function isEmptyArmour(found: string): boolean {
  return found.startsWith("-----BEGIN") && !/[A-Za-z0-9+/]{40}/.test(found);
}
