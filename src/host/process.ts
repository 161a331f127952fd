import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, constants, existsSync, fchownSync, mkdirSync, openSync, renameSync, statSync } from "node:fs";
import { Socket } from "node:net";
import { join, resolve } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { Params, Result } from "../sandbox/protocol/methods.ts";
import { MAX_DELAY_MS } from "../sandbox/protocol/wire.ts";
import type { Handlers, HostContext } from "./handlers.ts";
import { takeNotices } from "./limits/notices.ts";
import { signal as sendSignal, startProgram } from "./limits/programs.ts";
import { Output } from "./output.ts";
import { commandEnvironment } from "./variables.ts";

const SHELLS = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"];
const KILL_AFTER_MS = 3000;
/** Linux takes no single argument above 128 KiB. */
const MAX_COMMAND_BYTES = 2 ** 17 - 1;

export const processHandlers: Handlers<"process.run" | "process.limits"> = {
  "process.limits": async (_, { limits }) => limits.keptBy,

  async "process.run"({ command, cwd = ".", variables, ...limits }, context) {
    const folder = resolve(context.root, cwd);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`${folder} is not a folder. Create it first, or run the command somewhere else.`);
    }
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new Error("The command is longer than 128 KiB. Write it to a file and run that.");
    }
    const shell = SHELLS.find((path) => existsSync(path)) ?? "/bin/sh";
    return runProgram(
      { ...limits, command: [shell, "-c", command], folder, env: commandEnvironment(variables) },
      context,
    );
  },
};

interface Program extends Pick<Params["process.run"], "timeoutMs" | "maxLines" | "maxBytes"> {
  readonly command: readonly string[];
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;
  readonly user?: { readonly uid: number; readonly gid: number };
}

export async function runProgram(program: Program, context: HostContext): Promise<Result<"process.run">> {
  const { scratch, signal } = context;
  signal.throwIfAborted();
  const began = performance.now();
  const { reader, writer } = openPipe(scratch);
  const output = new Output(program, context);
  const collect = (chunk: Buffer): void => output.add(chunk);
  const drained = new Promise((done) => reader.on("data", collect).on("close", done));
  let ending: Ending;
  try {
    ending = await runInGroup(program, writer, context);
    // A background child may hold the pipe open for ever. What the shell wrote is read within one turn.
    await Promise.race([drained, sleep(20).then(() => setImmediate())]);
  } catch (error) {
    output.finish();
    throw error;
  } finally {
    // The pipe keeps flowing, so that a background child is neither blocked nor killed by its next write.
    reader.off("data", collect);
  }
  await context.limits.catchUp();
  collect(Buffer.from(takeNotices(began, ending.exitCode !== 0)));
  const result = { ...ending, ...output.finish() };
  signal.throwIfAborted();
  return result;
}

interface Ending {
  readonly exitCode: number | null;
  readonly timedOut: boolean;
}

/** `writer` receives the output, and is closed here. */
async function runInGroup(program: Program, writer: number, { signal, closing }: HostContext): Promise<Ending> {
  const {
    command: [file = "", ...args],
    folder,
    env,
    user,
    timeoutMs,
  } = program;
  let child: ReturnType<typeof spawn>;
  try {
    // A write to /dev/stderr opens the pipe anew.
    if (user) fchownSync(writer, user.uid, user.gid);
    child = startProgram(() =>
      spawn(file, args, { ...user, cwd: folder, env, detached: true, stdio: ["ignore", writer, writer] }),
    );
  } finally {
    closeSync(writer);
  }
  const group = child.pid;
  if (group === undefined) throw (await once(child, "error"))[0];

  const kill = (): boolean => signalGroup(group, "SIGKILL");
  closing.addEventListener("abort", kill);
  let stopping: Promise<void> | undefined;
  let timedOut = false;
  const stop = (): void => {
    stopping ??= terminate(group);
  };
  const timer = setTimeout(
    () => {
      timedOut = true;
      stop();
    },
    Math.min(timeoutMs, MAX_DELAY_MS),
  );
  signal.addEventListener("abort", stop);

  const [exitCode] = await once(child, "exit");
  clearTimeout(timer);
  signal.removeEventListener("abort", stop);
  await stopping;
  // Background children live until the host exits. An empty group is forgotten, since its number can be reused.
  void groupEnds(group, 1000, Number.POSITIVE_INFINITY).then(() => closing.removeEventListener("abort", kill));
  return { exitCode, timedOut };
}

async function terminate(group: number): Promise<void> {
  signalGroup(group, "SIGTERM");
  if (!(await groupEnds(group, 20, KILL_AFTER_MS))) signalGroup(group, "SIGKILL");
}

async function groupEnds(group: number, everyMs: number, withinMs: number): Promise<boolean> {
  const deadline = performance.now() + withinMs;
  while (signalGroup(group, 0)) {
    if (performance.now() >= deadline) return false;
    await sleep(everyMs);
  }
  return true;
}

/** Says whether the group had anyone left to signal. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  return sendSignal(-group, signal);
}

/**
 * Node's own pipes are sockets, on which `echo > /dev/stderr` fails, so this is a named pipe.
 * Making one costs a process, so one that every writer has closed is kept for the next command.
 */
function openPipe(scratch: string): { reader: Socket; writer: number } {
  const spare = join(scratch, ".pipe");
  const path = `${spare}-${randomUUID()}`;
  if (existsSync(spare)) {
    renameSync(spare, path);
  } else {
    mkdirSync(scratch, { recursive: true });
    execFileSync("mkfifo", [path]);
  }
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  reader.on("close", () => existsSync(path) && renameSync(path, spare));
  return { reader, writer: openSync(path, constants.O_WRONLY) };
}
