import { GAP } from "../wildcard.ts";

/** What the grammar says about a script. */
export interface Outline {
  readonly wellFormed: boolean;
  /** From start to end, what is not a command: a loop's header, a `case` pattern, a test, arithmetic, an array. */
  readonly stretches: ReadonlyMap<number, number>;
}

export interface Word {
  /** Without its quotes and escapes. Expansions stay as typed. */
  readonly text: string;
  /** The same, with a gap for each expansion and wildcard. */
  readonly template: string;
  /** Whether an expansion could make several words of it. */
  readonly splits?: boolean;
  /** For each expansion in order, the variable whose plain value it is, or else an empty name. */
  readonly variables?: readonly string[];
}

export interface Redirection {
  readonly operator: string;
  readonly descriptor: string;
  /** For a here-document, its body, which is only read once its line has ended. */
  target: Word;
}

export interface Command {
  readonly kind: "command";
  readonly assignments: Word[];
  readonly words: Word[];
  readonly redirections: Redirection[];
  /** Set on the header of a `for` loop: its variable, and the words that it goes through. */
  readonly loop?: { readonly name: string; readonly templates: readonly string[] };
}

/** A script, flattened in the order of running. A substitution is a subshell ahead of the command that holds it. */
export type Step =
  | Command
  /** An operator or a reserved word. A line break counts as `;`. */
  | { readonly kind: "joint"; readonly text: string }
  | { readonly kind: "subshell"; readonly steps: readonly Step[] }
  | { readonly kind: "doubt"; readonly why: string };

export const MAX_LENGTH = 128 * 1024;
export const MAX_NESTING = 32;

/** The line is past a limit, and is refused unread. */
export class ShellLimitError extends Error {
  override readonly name = "ShellLimitError";

  constructor(excess: string) {
    super(`The command ${excess}. Split it up, or put it in a script with the write tool.`);
  }
}

export function deeper(depth: number): number {
  if (depth >= MAX_NESTING) throw new ShellLimitError(`is nested more than ${MAX_NESTING} deep`);
  return depth + 1;
}

export function literal(text: string): Word {
  return { text, template: text };
}

export function isKnown({ template }: Word): boolean {
  return !template.includes(GAP.text) && !template.includes(GAP.folder);
}
