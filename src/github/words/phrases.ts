export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function figure(number: number): string {
  return number.toLocaleString("en");
}

/** Notifies these people, in a new comment. */
export function mention(logins: readonly string[]): string {
  return logins.map((login) => `@${login}`).join(" ");
}

/** Paragraphs, without those that are absent. */
export function blocks(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
