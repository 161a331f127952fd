/**
 * Controls, format marks, lone surrogates, private and unassigned code points, every space but the plain one, and the
 * symbols that are drawn blank. Last comes the bracket of text that would pass for one of our markers.
 */
const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\u{1D159}]|⟨(?=U\+)/gu;

/** Writes each character that a reader could miss as its code point. No two texts give the same result. */
export function reveal(text: string): string {
  return text.replace(UNSEEN, (character) => `⟨${codePoint(character)}⟩`);
}

/** `reveal` for a path, a host or a pattern, where a line break or a tab is as unexpected as the rest. */
export function revealLine(text: string): string {
  return reveal(text).replace(/[\n\t]/g, (character) => `⟨${codePoint(character)}⟩`);
}

export function codePoint(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}
