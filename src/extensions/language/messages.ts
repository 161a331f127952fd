import { fileURLToPath } from "node:url";
import { z } from "zod";

const MAX_MESSAGE_CHARS = 500;
const MAX_ERRORS_KEPT = 10_000;
const ERROR = 1;

/** Both count from 0. */
const position = z.object({ line: z.int().min(0), character: z.int().min(0) });
export type Position = z.output<typeof position>;
export const range = z.object({ start: position });

const diagnostic = z.object({ range, message: z.string(), severity: z.int().nullish() });

export interface Problem extends Position {
  readonly message: string;
}

/** Warnings and hints are left out, and so is whatever cannot be read. */
export function errorsIn(diagnostics: readonly unknown[]): Problem[] {
  const errors: Problem[] = [];
  for (const each of diagnostics) {
    const { data } = diagnostic.safeParse(each);
    if (data && (data.severity ?? ERROR) === ERROR)
      errors.push({ ...data.range.start, message: oneLine(data.message) });
    if (errors.length === MAX_ERRORS_KEPT) break;
  }
  return errors;
}

export function oneLine(text: string): string {
  return text.slice(0, MAX_MESSAGE_CHARS).replace(/\s+/g, " ").trim();
}

export function lineAndColumn({ line, character }: Position): string {
  return `${line + 1}:${character + 1}`;
}

export function linesOf(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}

/** Gives nothing for an address that is no file's, such as one inside an archive. */
export function pathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}
