export interface Problem {
  /** The file, or the variable or option that gave the value. */
  readonly file: string;
  /** Counts from 1. Absent for a variable or an option. */
  readonly line?: number;
  /** What is wrong, and how to fix it. */
  readonly message: string;
}

const PROBLEMS_IN_MESSAGE = 20;
const QUOTED_CHARACTERS = 60;

/** The configuration cannot be used. None of it applies, because the part that was lost could be a deny. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[], options?: ErrorOptions) {
    const lines = problems.slice(0, PROBLEMS_IN_MESSAGE).map(describeProblem);
    if (problems.length > lines.length) lines.push(`…and ${problems.length - lines.length} more.`);
    super(lines.join("\n"), options);
    this.problems = problems;
  }
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line === undefined ? "" : `:${line}`}: ${message}`;
}

/** Someone's own words inside a message: short, and on one line. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS)}…` : text);
}
