import { z } from "zod";
import type { PluginFile } from "../../config/plugins.ts";
import type { Channel } from "../../sandbox/channel.ts";
import { type Answer, type Connection, connect, type Patience } from "./connection.ts";
import { type HookName, OPERATORS_HOOKS, type Requests, SHARED_HOOKS, type Sources } from "./protocol.ts";

export const PATIENCE_MS = { load: 30_000, hook: 10_000, tool: 300_000 };
/** How often the process may end between requests, when no file can be blamed. */
const RESTARTS = 3;

const manifestSchema = z.object({
  hooks: z.array(z.string()).max(200),
  tools: z
    .array(z.object({ name: z.string(), description: z.string(), schema: z.record(z.string(), z.unknown()) }))
    .max(100)
    .refine((tools) => JSON.stringify(tools).length <= 200_000),
});
export type Manifest = z.output<typeof manifestSchema>;

interface GroupOptions {
  readonly files: readonly PluginFile[];
  /** Absent for the operator's, which are on the disk. */
  readonly sources?: Sources;
  readonly patience: typeof PATIENCE_MS;
  readonly signal: AbortSignal;
  launch(): Promise<Channel>;
  warn(text: string): Promise<void>;
}

/** The files that share one process. One that brings the process down is left out, and the others are loaded anew. */
export class Group {
  /** What each file that still works has to offer. */
  readonly manifests = new Map<string, Manifest>();
  readonly isOperators: boolean;
  readonly #options: GroupOptions;
  readonly #dropped = new Set<string>();
  #connection: Connection | undefined;
  #starting: Promise<void> | undefined;
  #restarts = 0;
  #closed = false;

  constructor(options: GroupOptions) {
    this.#options = options;
    this.isOperators = !options.sources;
  }

  /** Has the process running, unless no file is left. It never rejects. */
  ready(): Promise<void> {
    this.#starting ??= this.#revive()
      .catch((error) => (this.#options.signal.aborted ? undefined : this.#dropAll(error.message)))
      .finally(() => {
        this.#starting = undefined;
      });
    return this.#starting;
  }

  having(hook: HookName): string[] {
    return [...this.manifests].flatMap(([path, { hooks }]) => (hooks.includes(hook) ? path : []));
  }

  async ask<Name extends "hook" | "validate" | "execute">(
    name: Name,
    params: Requests[Name],
    signal?: Patience["signal"],
  ): Promise<Answer> {
    await this.ready();
    const { path } = params;
    if (!this.#connection || !this.manifests.has(path) || this.#closed) return { broke: "it was switched off" };
    const ms = this.#options.patience[name === "execute" ? "tool" : "hook"];
    const connection = this.#connection;
    const answer = await connection.ask(name, params, { ms, signal });
    // Of the requests that were under way, only the first to fail is blamed.
    if (answer.broke && this.#connection === connection && !this.#closed) {
      this.#connection = undefined;
      await this.#drop(path, answer.broke);
    }
    return answer;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }

  async #revive(): Promise<void> {
    const broken = this.#connection?.broken;
    if (this.#closed || (this.#connection && !broken)) return;
    if (broken) {
      this.#connection = undefined;
      if (++this.#restarts > RESTARTS) return this.#dropAll(broken);
      await this.#options.warn(`The plugins were started again: ${broken}.`);
    }
    while (!this.#connection && !this.#closed && this.#left().length > 0) await this.#start();
  }

  async #start(): Promise<void> {
    const { launch, sources, patience, signal } = this.#options;
    signal.throwIfAborted();
    const connection = connect(await launch());
    if (this.#closed) return connection.close();
    this.#connection = connection;
    const started = await connection.ask("start", { sources }, { ms: patience.load, signal });
    if (started.broke ?? started.threw) throw new Error(started.broke ?? started.threw);

    for (const file of this.#left()) {
      const { value, threw, broke } = await connection.ask("load", file, { ms: patience.load, signal });
      const { data } = manifestSchema.safeParse(value);
      if (data) await this.#admit(file.path, data);
      else await this.#drop(file.path, broke ?? threw ?? "its tools are too many or too long");
      if (!broke) continue;
      this.#connection = undefined;
      return;
    }
  }

  async #admit(path: string, { hooks, tools }: Manifest): Promise<void> {
    const allowed: readonly string[] = this.isOperators ? [...SHARED_HOOKS, ...OPERATORS_HOOKS] : SHARED_HOOKS;
    this.manifests.set(path, { tools, hooks: hooks.filter((name) => allowed.includes(name)) });
    for (const name of hooks.filter((name) => !allowed.includes(name))) {
      const why = OPERATORS_HOOKS.some((hook) => hook === name) ? "only the operator's may have it" : "it is unknown";
      await this.#options.warn(`The hook ${name} of the plugin ${path} is ignored: ${why}.`);
    }
  }

  #left(): PluginFile[] {
    return this.#options.files.filter(({ path }) => !this.#dropped.has(path));
  }

  async #drop(path: string, why: string): Promise<void> {
    this.#dropped.add(path);
    this.manifests.delete(path);
    if (!this.#closed) await this.#options.warn(`The run goes on without ${path}: ${why.replace(/\.$/, "")}.`);
  }

  async #dropAll(why: string): Promise<void> {
    for (const { path } of this.#left()) await this.#drop(path, why);
    await this.#connection?.close();
    this.#connection = undefined;
  }
}
