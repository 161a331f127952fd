export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function figure(number: number): string {
  return number.toLocaleString("en");
}

/** The first `most` characters, and an ellipsis if there were more. */
export function abridge(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** Paragraphs, without those that are absent. */
export function blocks(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
