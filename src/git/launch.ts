import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";

export interface Command {
  readonly args: readonly string[];
  /** Git's whole environment. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly input: string | Uint8Array;
  readonly maxBytes: number;
}

export interface Exit {
  /** -1 when git did not start, or was ended. */
  readonly exitCode: number;
  readonly output: Buffer;
  readonly overflowed?: boolean;
  /** Set when the launcher ended, or the system had no room for another process. */
  readonly cutShort?: boolean;
  readonly errors?: string;
}

/** Without a command, it ends the one that has this id. */
export interface Order {
  readonly id: number;
  readonly command?: Command;
}

const IDLE_MS = 30_000;

let launcher: Launcher | undefined;

/**
 * Runs git from a small helper process, which all runs share. Starting a process stalls its parent for a time that
 * grows with the parent's memory, and a run starts dozens.
 */
export function launchGit(command: Command, signal?: AbortSignal): Promise<Exit> {
  if (!launcher?.open) launcher = new Launcher();
  return launcher.run(command, signal);
}

class Launcher {
  open = true;
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, (exit: Exit) => void>();
  #lastId = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor() {
    // In a group of its own, it outlasts the Ctrl-C that has the worker wind its runs down. It ends with the worker.
    this.#child = fork(createRequire(import.meta.url).resolve("#root/dist/git-launcher.cjs"), {
      env: {},
      execArgv: [],
      detached: true,
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.#child.on("message", ({ id, exit }: { id: number; exit: Exit }) => this.#waiting.get(id)?.(exit));
    this.#child.on("error", (error) => this.#fail(error.message));
    this.#child.on("exit", (code, signal) => this.#fail(`its launcher ended with ${signal ?? `status ${code}`}`));
  }

  async run(command: Command, signal?: AbortSignal): Promise<Exit> {
    const id = ++this.#lastId;
    const cancel = (): void => void this.#child.send({ id } satisfies Order);
    const exit = new Promise<Exit>((resolve) => this.#waiting.set(id, resolve));
    this.#account();
    try {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", cancel);
      this.#child.send({ id, command } satisfies Order);
      return await exit;
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#waiting.delete(id);
      this.#account();
    }
  }

  /** With nothing to do it keeps the worker from no exit, and soon goes. */
  #account(): void {
    const busy = this.#waiting.size > 0;
    for (const handle of [this.#child, this.#child.channel]) handle?.[busy ? "ref" : "unref"]();
    clearTimeout(this.#idle);
    if (!busy) this.#idle = setTimeout(() => this.#fail("it was idle"), IDLE_MS).unref();
  }

  #fail(errors: string): void {
    this.open = false;
    if (this.#child.connected) this.#child.disconnect();
    for (const resolve of this.#waiting.values())
      resolve({ exitCode: -1, output: Buffer.alloc(0), cutShort: true, errors });
  }
}
