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
  /** A program in the sandbox serves it, and the hosts that this wants meanwhile are treated as a command's. */
  readonly connects?: boolean;
  /** Its start is not journalled, since running it again does no harm. */
  readonly repeatable?: true;
  /** Calling it ends the primary agent's work, and `metadata.result` is the run's result. */
  readonly concludes?: true;
  /** It is served when called, but the model is not told of it. */
  readonly unlisted?: true;
  /** `null` is a value in its arguments, where elsewhere it stands for one left out. */
  readonly keepsNulls?: true;
  /** The limits on the results of the calls that it makes, where a program reads those and the model does not. */
  readonly innerLimits?: ToolContext["limits"];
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
  /** Called before files are written. What it gives is called once they are. */
  watchEdit?(edit: Edit, context: ToolContext): Promise<() => Promise<Aftermath>>;
  /** Absent where a tool is only examined, outside a run. */
  readonly runtime?: Runtime;
}

export interface Edit {
  readonly paths: readonly string[];
  /** A person approved exactly this content, so nothing may alter it. */
  readonly approved: boolean;
  /** The paths at which there was no file. */
  readonly created: readonly string[];
}

export interface Aftermath {
  /** For the model, after the tool's own output. */
  readonly notes: readonly string[];
  /** The content hashes of the files that were altered further. */
  readonly seen: Readonly<Record<string, string>>;
}

/**
 * What a tool may ask of the agent that runs it. Any of these may park the run, and the call then starts afresh later.
 * So a tool that uses one is `repeatable`, and lets every rejection pass through.
 */
export interface Runtime {
  /** Resolves to the maintainers' reply. */
  askPeople(markdown: string): Promise<string>;
  /** Resolves once the maintainers have approved it. Without `plan`, it is what the model said beside its call. */
  proposePlan(plan: string | undefined): Promise<string>;
  delegate(task: Delegation): Promise<{ id: string; answer: string }>;
  /** A tool that makes its calls in rounds says how many it has `made` before these. */
  runBatch(calls: readonly BatchedCall[], made?: number): Promise<CallResult[]>;
  /** When the model made this call, in milliseconds. It is the same after a resume. */
  calledAt(): number;
}

export interface Delegation {
  readonly agent: string;
  readonly description: string;
  readonly prompt: string;
  /** The child session to go on with. */
  readonly resume?: string;
  /** A configured command, whose arguments `prompt` then is. */
  readonly command?: string;
}

export interface BatchedCall {
  readonly tool: string;
  readonly parameters: object;
}

export function runtimeOf({ runtime }: ToolContext): Runtime {
  if (!runtime) throw new Error("This tool works only inside a run.");
  return runtime;
}

/** A failure that the model can act on. Its message says what to try next. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
