// What the authors of tools and plugins import, as `countersign/plugin`. It is published as it is written.
import type { z } from "zod";

/** Defines a tool. `tool.schema` is zod. */
export declare const tool: {
  <Args extends z.ZodRawShape>(definition: ToolDefinition<Args>): ToolDefinition<Args>;
  readonly schema: typeof z;
};

export interface ToolDefinition<Args extends z.ZodRawShape = z.ZodRawShape> {
  description: string;
  args: Args;
  /** The model reads what it returns, or the message of what it throws. */
  execute(args: z.output<z.ZodObject<Args>>, context: ToolContext): Awaitable<string | { output: string }>;
}

export interface ToolContext extends Folders {
  readonly sessionID: string;
  readonly agent: string;
  /** Aborts when the run is stopped. */
  readonly abort: AbortSignal;
}

/** Called once in each process that loads it. `options` are those beside its path under the key `plugin`. */
export type Plugin = (input: PluginInput, options: Record<string, unknown>) => Awaitable<Hooks>;

export interface PluginInput extends Folders {
  readonly project: { readonly id: string; readonly worktree: string };
  readonly $: Shell;
}

/** Both are the workspace or, for the operator's plugin, the folder of its file. */
export interface Folders {
  readonly directory: string;
  readonly worktree: string;
}

/** Runs a line of `sh`, in which each interpolated value is one word, and a list is one word for each item. */
export type Shell = (strings: TemplateStringsArray, ...values: unknown[]) => ShellCommand;

/** It starts when it is awaited, and rejects on an exit code other than 0. */
export interface ShellCommand extends PromiseLike<ShellResult> {
  cwd(folder: string): ShellCommand;
  env(variables: Record<string, string | undefined>): ShellCommand;
  nothrow(): ShellCommand;
  quiet(): ShellCommand;
  catch<Fallback>(handle: (error: unknown) => Fallback): Promise<ShellResult | Fallback>;
  text(): Promise<string>;
  json(): Promise<unknown>;
}

export interface ShellResult {
  readonly exitCode: number;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
  text(): string;
}

type Awaitable<Value> = Value | Promise<Value>;
/** It changes `output` in place. The next plugin gets the result. */
type Hook<Input, Output> = (input: Input, output: Output) => Awaitable<void>;
// biome-ignore lint/suspicious/noExplicitAny: each tool has arguments of its own, which authors read without a cast.
type Loose = Record<string, any>;

export interface InSession {
  readonly sessionID: string;
  readonly agent: string;
}

export interface InCall extends InSession {
  readonly tool: string;
  readonly callID: string;
}

export interface InChat extends InSession {
  readonly model: ModelName;
  readonly provider: { readonly id: string };
}

export interface ModelName {
  readonly providerID: string;
  readonly id: string;
}

export type Part =
  | { type: "text"; text: string }
  /** Only its `state.output` can be changed. In a request it has no state, and stands for a snippet yet to run. */
  | { type: "tool"; tool: string; callID: string; state?: { status: string; input: unknown; output: string } };

export interface Message {
  info: { id?: string; role: "user" | "assistant" };
  parts: Part[];
}

export interface Event {
  readonly type:
    | `session.${"created" | "idle" | "error" | "compacted"}`
    | `permission.${"asked" | "replied"}`
    | `${"message" | "message.part" | "todo"}.updated`
    | "file.edited";
  readonly properties: Loose;
}

/** The part of the configuration that a plugin may change. */
export interface Config {
  small_model?: string;
  agent: Record<string, { prompt?: string; temperature?: number; top_p?: number }>;
}

export interface ModelFacts {
  limit?: { context?: number };
  /** US dollars for a million tokens. */
  cost?: { input: number; output: number; cache?: { read?: number; write?: number } };
}

export interface Hooks {
  tool?: Record<string, ToolDefinition>;
  config?(config: Config): Awaitable<void>;
  event?(input: { event: Event }): Awaitable<void>;
  dispose?(): Awaitable<void>;
  /** The operator's alone. `loader` is called before each call to the provider. */
  auth?: { provider: string; loader(): Awaitable<{ apiKey?: string; headers?: Record<string, string> }> };
  /** The operator's alone. `models` gives windows and prices, by the model's name. */
  provider?: { id: string; models(): Awaitable<Record<string, ModelFacts>> };

  "chat.message"?: Hook<InSession, { parts: Part[] }>;
  "chat.params"?: Hook<InChat, { temperature?: number; topP?: number; options: Loose }>;
  /** The operator's alone. */
  "chat.headers"?: Hook<InChat, { headers: Record<string, string> }>;
  "command.execute.before"?: Hook<InSession & { command: string; arguments: string }, { parts: Part[] }>;

  "tool.definition"?: Hook<{ toolID: string }, { description: string; parameters: Loose }>;
  /** Throwing refuses the call. Changed arguments are validated, and judged by the rules. */
  "tool.execute.before"?: Hook<InCall, { args: Loose }>;
  "tool.execute.after"?: Hook<
    InCall & { args: Loose },
    { output: string; readonly title: string; readonly metadata: Loose }
  >;
  /** The variables become an `export` before the command, which is judged and shown with it. */
  "shell.env"?: Hook<InCall & { cwd: string }, { env: Record<string, string> }>;
  /** Called before people are asked about a call. `deny` refuses it, and `allow` is ignored. */
  "permission.ask"?: Hook<InCall & { type: string; pattern: string }, { status: "ask" | "deny" | "allow" }>;

  "experimental.chat.messages.transform"?: Hook<InChat, { messages: Message[] }>;
  "experimental.chat.system.transform"?: Hook<InChat, { system: string[] }>;
  "experimental.session.compacting"?: Hook<InSession, { context: string[]; prompt?: string }>;
  "experimental.compaction.autocontinue"?: Hook<InSession, { enabled: boolean }>;
  "experimental.text.complete"?: Hook<InSession, { text: string }>;
  "experimental.provider.small_model"?: Hook<InChat, { model?: ModelName }>;
}
