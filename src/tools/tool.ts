import type { z } from "zod";
import type { Need } from "../permission/rule.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Shown } from "../session/ask.ts";
import type { CallResult } from "../session/messages.ts";

export interface Tool<Input = unknown> {
  readonly name: string;
  readonly description: string;
  /** Supplies the type, the validation and the schema that the model sees. */
  readonly input: z.ZodType<Input>;
  /** The permission that, when denied outright, hides the tool from the model. */
  readonly permission: string;
  /** A call that can change the workspace runs alone, and is followed by a snapshot. */
  readonly writes: boolean;
  /** Its start is not journalled, since running it again does no harm. */
  readonly repeatable?: true;
  /** One line for people: the command, or the file. */
  title(input: Input): string;
  /** What the call would do, for the permission check. It changes nothing. */
  needs(input: Input, context: ToolContext): Promise<Need[]>;
  /** Exactly what the call would do, for an ask. It changes nothing. Without it, the arguments are shown. */
  preview?(input: Input, context: ToolContext): Promise<Shown>;
  /** Only called once every need is allowed, with the very `input` object that `needs` and `preview` were given. */
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}

export type ToolOutput = Pick<CallResult, "output" | "metadata" | "attachments">;

export interface ToolContext {
  readonly sandbox: Sandbox;
  readonly signal: AbortSignal;
  /** The content hash of each file as this agent last saw it. A result adds to it through `metadata.seen`. */
  readonly seen: ReadonlyMap<string, string>;
  readonly limits?: { maxLines: number; maxBytes: number };
  /** Whether the rules allow this without asking. Searches leave out the files that `read` would not show. */
  allows(need: Need): boolean;
  /** Shows output to whoever is watching, while the call runs. */
  progress(text: string): void;
  /**
   * Resolves to the maintainers' reply, or throws a `ToolError`. It may park the run instead, and the call then starts
   * afresh later, so every rejection must pass through.
   */
  askPeople?(markdown: string): Promise<string>;
}

/** A failure that the model can act on. Its message says what to try next. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
