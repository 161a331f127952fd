import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { Outage } from "../session/outage.ts";
import { LARGE_BYTES, runDirectly } from "./direct.ts";
import { launchGit } from "./launch.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** All that git learns of the operator's environment: where it is installed, and how to reach the network. */
const passedVariables =
  /^(PATH|TMPDIR|GIT_EXEC_PATH|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)|GIT_HTTP_LOW_SPEED_TIME)$/i;

export function gitEnvironment(env: Env): Env {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passedVariables.test(name))),
    // Without HOME there is no global configuration, attributes file or .netrc either.
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
  };
}

const MAX_OUTPUT_BYTES = 100_000_000;

interface RunOptions {
  readonly input?: string | Uint8Array;
  readonly env?: Env;
  /** Exit codes that are answers, not faults. */
  readonly answers?: readonly number[];
  readonly signal?: AbortSignal;
  readonly limit?: { readonly bytes: number; readonly message: string };
  /** Set where the output may hold whole files. */
  readonly large?: boolean;
}

/** Runs git's local commands in a repository that only the worker can write. */
export class Repository {
  readonly folder: string;
  readonly env: Env;

  constructor(folder: string, env: Env) {
    this.folder = folder;
    this.env = env;
  }

  async run(args: readonly string[], options: RunOptions = {}): Promise<{ output: Buffer; exitCode: number }> {
    const { input = "", env, answers = [], limit, signal } = options;
    const command = { args: [`--git-dir=${this.folder}`, ...args], env: { ...this.env, ...env }, input };
    const isLarge = options.large || input.length > LARGE_BYTES;
    const exit = await (isLarge ? runDirectly : launchGit)(
      { ...command, maxBytes: limit?.bytes ?? MAX_OUTPUT_BYTES },
      signal,
    );
    if (exit.overflowed && limit) throw new Error(limit.message);
    if (exit.cutShort && !signal?.aborted) throw new Outage(`git ${args[0]} did not run to its end: ${exit.errors}`);
    if (exit.exitCode !== 0 && !answers.includes(exit.exitCode))
      throw new Error(`git ${args[0]} failed: ${exit.errors}`);
    return exit;
  }

  /** The output without its last line break. */
  async text(args: readonly string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).output.toString().replace(/\n$/, "");
  }

  /** The output of a command that was given `-z`. */
  async fields(args: readonly string[]): Promise<string[]> {
    return (await this.text(args)).split("\0").slice(0, -1);
  }

  /** Gives `work` the environment in which git has an index of its own, filled from `tree`. */
  async withIndex<T>(tree: string, work: (env: Env) => Promise<T>): Promise<T> {
    const env = { GIT_INDEX_FILE: join(this.folder, `index-${randomUUID()}`) };
    try {
      await this.run(["read-tree", tree], { env });
      return await work(env);
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }

  /** Streams output that may be too large to hold. Lines keep their endings. */
  lines(args: readonly string[]): AsyncIterable<string> {
    const options = { env: this.env, extendEnv: false, buffer: { stdout: false } } as const;
    return execa("git", [`--git-dir=${this.folder}`, ...args], options).iterable({ preserveNewlines: true });
  }
}

/** Keeps a value that came from a sandbox or a webhook from being read as an option or an expression. */
export function hash(value: string): string {
  if (!/^[0-9a-f]{40}$/.test(value)) throw new Error(`${JSON.stringify(value)} is not a full git hash.`);
  return value;
}
