import { posix } from "node:path";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { withLocks } from "../../tools/changes/locks.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Surroundings } from "../extension.ts";
import { ServerFault } from "./connection.ts";
import type { Patience } from "./limits.ts";
import { type Found, handles, type Programs } from "./programs.ts";
import { Server } from "./server.ts";
import { hiddenSources, mayRead, textOf } from "./sources.ts";

const MAX_RUNNING = 8;
const MAX_NEIGHBOURS = 10;

/** The open documents that the agent may read, with their text. */
type Texts = ReadonlyMap<string, string>;

/** A run's language servers: one for each sandbox, program and project. One that has failed is not started again. */
export class Servers {
  readonly #programs: Programs;
  readonly #patience: Patience;
  readonly #warn: Surroundings["warn"];
  /** The one used last comes last. */
  readonly #pools = new Map<Sandbox, Map<string, Server>>();

  constructor(programs: Programs, patience: Patience, warn: Surroundings["warn"]) {
    this.#programs = programs;
    this.#patience = patience;
    this.#warn = warn;
  }

  for(path: string, context: ToolContext): Promise<Found[]> {
    return this.#programs.for(path, context);
  }

  /**
   * Brings a server up to date, opens these files and some that the agent has seen, and has the server to itself for
   * `work`. Files that the agent may not read are opened as empty, or their contents would show in types and errors.
   */
  use<T>(
    program: Found,
    paths: readonly string[],
    context: ToolContext,
    work: (server: Server, texts: Texts) => Promise<T>,
  ): Promise<T> {
    // No file's name has a NUL, so this line of waiters is the server's own.
    return withLocks(context.sandbox, [keyOf(program)], async () => {
      const server = this.#server(program, context.sandbox);
      try {
        if (server.ended) throw new ServerFault("gone", "has stopped");
        const texts = new Map<string, string>();
        for (const path of new Set([...paths, ...neighbours(program, context)])) {
          const text = paths.includes(path) || mayRead(path, context) ? await textOf(path, context) : undefined;
          if (text !== undefined) texts.set(path, text);
        }
        const blanks = (await hiddenSources(program.extensions, context)).map((path) => [path, ""] as const);
        await server.show(new Map([...blanks, ...texts]), context);
        return await work(server, texts);
      } catch (error) {
        if (!(error instanceof ServerFault)) throw error;
        const message = `The language server ${program.name} ${error.message}.`;
        if (error.kind === "late" && !server.ended) {
          await this.#warn(message);
          server.missed();
        }
        throw new ServerFault(error.kind, message);
      }
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].flatMap((pool) => [...pool.values()].map((server) => server.close())));
  }

  #server(program: Found, sandbox: Sandbox): Server {
    const pool = this.#pools.get(sandbox) ?? new Map<string, Server>();
    this.#pools.set(sandbox, pool);
    const key = keyOf(program);
    const broke = (why: string): void => void this.#warn(`The language server ${program.name} has stopped: ${why}.`);
    const server = pool.get(key) ?? new Server(program, sandbox, this.#patience, broke);
    pool.delete(key);
    pool.set(key, server);
    for (const [oldKey, old] of [...pool].filter(([, { ended }]) => !ended).slice(0, -MAX_RUNNING)) {
      pool.delete(oldKey);
      void old.close();
    }
    return server;
  }
}

export function keyOf({ name, root }: Found): string {
  return `${name}\0${root}`;
}

/** An edit is most likely to break the files that the agent has been looking at. */
function neighbours(program: Found, { seen }: ToolContext): string[] {
  const inProject = (path: string): boolean =>
    program.root === "." ? !posix.isAbsolute(path) : path.startsWith(`${program.root}/`);
  return [...seen.keys()].filter((path) => inProject(path) && handles(program, path)).slice(-MAX_NEIGHBOURS);
}
