import type { Method, Params, Result } from "../sandbox/protocol/methods.ts";
import type { Enforcement } from "./limits/limits.ts";

/** What a handler knows of the sandbox and of its own call. */
export interface HostContext {
  /** The workspace. */
  readonly root: string;
  /** A writable folder outside the workspace, which goes away with the sandbox. */
  readonly scratch: string;
  /** The program and leading arguments that start ripgrep. */
  readonly ripgrep: readonly [string, ...string[]];
  /** Likewise for the Node that the host runs on. */
  readonly node: readonly string[];
  readonly limits: Enforcement;
  readonly signal: AbortSignal;
  /** Aborts just before the host exits: the last chance to kill a process that outlives its call. */
  readonly closing: AbortSignal;
  /** Streams a running command's output to the worker. */
  emit(text: string): void;
}

/** The message of an error that a handler throws reaches the worker. */
export type Handlers<M extends Method> = {
  readonly [K in M]: (params: Params[K], context: HostContext) => Promise<Result<K>>;
};
