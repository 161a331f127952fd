import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setMaxListeners } from "node:events";
import { createMessageConnection, type MessageConnection, StreamMessageWriter } from "vscode-jsonrpc/node";
import { type HostSettings, MAX_DELAY_MS, NOTIFICATIONS } from "./protocol/wire.ts";
import { BoundedReader } from "./reader.ts";
import { SandboxError } from "./sandbox.ts";

const EXIT_WITHIN_MS = 5000;
const STDERR_CHARACTERS = 2000;

export interface Launch {
  /** Starts the tool host. Its settings are added as the last argument. */
  readonly command: readonly [string, ...string[]];
  /** The command's whole environment. */
  readonly env: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly settings: HostSettings;
  /** Runs once the command has ended. `orderly` means that it exited with status 0. */
  cleanUp(orderly: boolean): Promise<void>;
}

/** The life of one tool host, from launch to clean-up. */
export class HostProcess {
  readonly connection: MessageConnection;
  readonly ready: Promise<void>;
  readonly #gone = new AbortController();
  /** Aborts with a `SandboxError` once no more answers can come. */
  readonly gone = this.#gone.signal;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #cleaned: Promise<void>;
  #started = false;
  #stderr = "";

  constructor({ command: [program, ...args], env, cwd, settings, cleanUp }: Launch) {
    setMaxListeners(0, this.gone);
    const lifetimeMs = Math.min(settings.lifetimeMs, MAX_DELAY_MS);
    // In a group of its own, Ctrl-C reaches the worker alone, which can then stop the work in order.
    const child = spawn(program, [...args, JSON.stringify({ ...settings, lifetimeMs })], { env, cwd, detached: true });
    this.#child = child;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
    });

    const reader = new BoundedReader(child.stdout);
    reader.onError((error) => this.abandon(error.message));
    // A write fails only when the host has gone, and its exit tells the cause better than a broken pipe does.
    const writer = new StreamMessageWriter(child.stdin);
    const write = writer.write.bind(writer);
    writer.write = (message) => write(message).catch(() => {});
    this.connection = createMessageConnection(reader, writer);
    this.ready = new Promise((resolve, reject) => {
      this.gone.addEventListener("abort", () => reject(this.gone.reason));
      this.connection.onNotification(NOTIFICATIONS.ready, () => {
        this.#started = true;
        resolve();
      });
    });
    this.connection.listen();

    // The host keeps this time too, but code in the sandbox can suspend it.
    const lifetime = setTimeout(() => this.abandon("it reached its time limit"), lifetimeMs);
    this.#cleaned = this.#exit().then((status) => {
      clearTimeout(lifetime);
      this.abandon(this.#stderr.trim() || `${program} ended with ${status}`);
      return cleanUp(status === "status 0");
    });
    // These failures are for whoever calls or closes, which may be much later.
    this.ready.catch(() => {});
    this.#cleaned.catch(() => {});
  }

  /** Fails every call, now and later, and has the host exit. The first reason given is the one that stays. */
  abandon(reason: string): void {
    if (this.gone.aborted) return;
    this.#gone.abort(new SandboxError(`The sandbox ${this.#started ? "is gone" : "did not start"}: ${reason}`));
    const child = this.#child;
    child.stdin.destroy();
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    const patience = setTimeout(() => child.kill("SIGKILL"), EXIT_WITHIN_MS);
    child.once("exit", () => clearTimeout(patience));
  }

  close(): Promise<void> {
    this.abandon("it was closed");
    return this.#cleaned;
  }

  #exit(): Promise<string> {
    const child = this.#child;
    return new Promise((resolve) => {
      child.on("error", (error) => resolve(error.message));
      child.on("close", (code, signal) => resolve(signal ?? `status ${code}`));
      child.on("exit", () => {
        // The last words may still be in the pipes, but a process left behind could hold those open.
        const patience = setTimeout(() => {
          child.stderr.destroy();
          child.stdout.destroy();
        }, 1000);
        child.on("close", () => clearTimeout(patience));
      });
    });
  }
}
