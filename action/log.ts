import { randomUUID } from "node:crypto";
import { printable } from "../src/cli/terminal.ts";
import type { Log } from "../src/run/ports.ts";
import { createRedactor, type Redactor } from "../src/transcript/redact.ts";

const MAX_TITLE_CHARS = 160;

/** The runner masks a value wherever it stands, so a very short one would blank out ordinary words. */
const MIN_MASK_LENGTH = 6;

/** The step's log. The runner obeys commands that it finds there, so all text goes in redacted and disarmed. */
export class JobLog implements Log {
  redactor: Redactor = createRedactor([]);
  readonly #secrets: string[] = [];
  readonly #write: (text: string) => void;

  constructor(write: (text: string) => void) {
    this.#write = write;
  }

  /** Keeps these values out of all that we write, and has the runner keep them out of later steps' logs. */
  mask(values: readonly (string | undefined)[]): void {
    const secrets = values.filter((value): value is string => (value?.length ?? 0) >= MIN_MASK_LENGTH);
    for (const secret of secrets) this.#write(command("add-mask", secret));
    this.#secrets.push(...secrets);
    this.redactor = createRedactor(this.#secrets);
  }

  print(text: string): void {
    this.#write(this.#quoted(text));
  }

  /** Text that is folded under a title. */
  group(title: string, text: string): void {
    const line = this.#clean(title).slice(0, MAX_TITLE_CHARS).replaceAll("\n", " ");
    this.#write(`${command("group", line)}${this.#quoted(text)}${command("endgroup", "")}`);
  }

  /** Shown on the workflow run's page as well. */
  annotate(level: "warning" | "error", text: string): void {
    this.#write(command(level, this.#clean(text)));
  }

  info(fields: object, message: string): void {
    this.print(withCause(fields, message));
  }

  warn(fields: object, message: string): void {
    this.print(withCause(fields, message));
  }

  error(fields: object, message: string): void {
    this.annotate("warning", withCause(fields, message));
  }

  /** Commands are off until the runner reads a word that the text cannot know. */
  #quoted(text: string): string {
    const resume = randomUUID();
    const clean = this.#clean(text).trimEnd();
    if (!clean.includes("::")) return clean && `${clean}\n`;
    return `${command("stop-commands", resume)}${clean}\n${command(resume, "")}`;
  }

  /** `##[` begins a command anywhere in a line, and the log's viewer styles it even while commands are off. */
  #clean(text: string): string {
    // Dropping control characters can join the halves of a secret, or take a character from one.
    return this.redactor.text(printable(this.redactor.text(text))).replaceAll("##[", "## [");
  }
}

function command(name: string, data: string): string {
  return `::${name}::${data.replace(/[%\r\n]/g, encodeURIComponent)}\n`;
}

function withCause({ err }: { err?: unknown }, message: string): string {
  return err instanceof Error ? `${message}: ${err.message}` : message;
}
