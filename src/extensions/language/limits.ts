/** In milliseconds. */
export const PATIENCE = {
  start: 45_000,
  /** A server's first check loads the project. */
  firstCheck: 30_000,
  check: 5_000,
  /** A server that sends errors unasked may send them in parts. This much silence ends them. */
  quiet: 500,
  firstQuiet: 2_000,
  question: 30_000,
  format: 30_000,
};
export type Patience = typeof PATIENCE;

const LAST_WORDS_CHARS = 300;

/** The end of what a program wrote to its standard error, as an aside. */
export function lastWords(stderr: string): string {
  const words = stderr.trim().replace(/\s+/g, " ").slice(-LAST_WORDS_CHARS);
  return words && ` (${words})`;
}
