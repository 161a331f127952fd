import type { PluginFile } from "../../config/plugins.ts";
import type { Hooks, InSession } from "./api.d.ts";

export type HookName = Exclude<keyof Hooks, "tool">;

/** These handle the provider's credentials, or the prices that budgets are counted in. */
export const OPERATORS_HOOKS: readonly HookName[] = ["auth", "provider", "chat.headers"];

export const SHARED_HOOKS: readonly HookName[] = [
  "config",
  "event",
  "dispose",
  "chat.message",
  "chat.params",
  "command.execute.before",
  "tool.definition",
  "tool.execute.before",
  "tool.execute.after",
  "shell.env",
  "permission.ask",
  "experimental.chat.messages.transform",
  "experimental.chat.system.transform",
  "experimental.session.compacting",
  "experimental.compaction.autocontinue",
  "experimental.text.complete",
  "experimental.provider.small_model",
];

/** The default branch's files, by path. */
export type Sources = Readonly<Record<string, string>>;

/** What the worker asks of the runner, over JSON-RPC. Each is answered with `{ value }` or `{ threw }`. */
export interface Requests {
  /** Without `sources`, files are read from the disk. */
  start: { sources?: Sources };
  /** Gives the names of the file's hooks, and its tools. */
  load: PluginFile;
  /** Gives the output, if the hook changed it. */
  hook: { path: string; name: HookName; input: object; output: object };
  validate: { path: string; tool: string; args: unknown };
  execute: { path: string; tool: string; args: unknown; context: InSession };
}

const ENDINGS = ["", ".ts", ".js", ".mts", ".mjs", "/index.ts", "/index.js"];

/** The files that an import of `path` may mean, as TypeScript's authors write them. */
export function candidates(path: string): string[] {
  return [...new Set([...ENDINGS.map((ending) => path + ending), path.replace(/\.(m?)js$/, ".$1ts")])];
}
