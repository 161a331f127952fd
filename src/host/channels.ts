import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Writable } from "node:stream";
import type { ChannelParams, Ending, Program } from "../sandbox/protocol/channels.ts";
import type { Handlers, HostContext } from "./handlers.ts";
import { startProgram } from "./limits/programs.ts";
import { signalGroup } from "./process.ts";
import { commandEnvironment } from "./variables.ts";

const STDERR_CHARS = 2_000;
const ON_SIDE_LINE = ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 >&2 </dev/null', "sh"];
/** What a project sets for its own Node may not suit the tool host's. */
const OWN_NODE = { NODE_OPTIONS: "", LD_PRELOAD: "", LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH ?? "" };

interface Running {
  readonly input: Writable;
  readonly output: AsyncIterator<Buffer>;
  readonly ended: Promise<Ending>;
  kill(): void;
}

const channels = new Map<string, Running>();

export const channelHandlers: Handlers<keyof ChannelParams> = {
  async "channel.open"({ id, program }, context) {
    const [file = "", ...args] = commandOf(id, program, context);
    const cwd = resolve(context.root, program.cwd ?? ".");
    const env = { ...commandEnvironment("node" in program ? OWN_NODE : {}), ...program.env };
    const child = startProgram(() => spawn(file, args, { cwd, env, detached: true }));
    const group = child.pid;
    if (group === undefined) throw (await once(child, "error"))[0];

    const kill = (): void => void signalGroup(group, "SIGKILL");
    context.closing.addEventListener("abort", kill);
    // Its children would hold the pipes open. After this the group's number can be reused.
    const exited = once(child, "exit").then(([exitCode]): number | null => {
      kill();
      context.closing.removeEventListener("abort", kill);
      return exitCode;
    });
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    // The write that failed reports it.
    child.stdin.on("error", () => {});
    channels.set(id, {
      input: child.stdin,
      output: child.stdout[Symbol.asyncIterator](),
      ended: Promise.all([exited, once(child.stderr, "close")]).then(([exitCode]) => ({ exitCode, stderr })),
      kill() {
        if (child.exitCode === null && child.signalCode === null) kill();
      },
    });
    // At a child's exit Node discards the output that nobody is listening for.
    child.stdout.on("readable", () => {});
    return null;
  },
  async "channel.write"({ id, data }) {
    const input = channels.get(id)?.input;
    if (data === undefined) input?.end();
    else if (input) await new Promise((written) => input.write(data, "base64", written));
    return null;
  },
  async "channel.read"({ id }) {
    const channel = channels.get(id);
    if (!channel) throw new Error("The program has ended.");
    const { done, value } = await channel.output.next();
    if (!done) return { data: value.toString("base64") };
    return channel.ended.finally(() => channels.delete(id));
  },
  async "channel.kill"({ id }) {
    channels.get(id)?.kill();
    return null;
  },
};

function commandOf(id: string, program: Program, { node, scratch }: HostContext): readonly string[] {
  if ("command" in program) return program.command;
  const script = join(scratch, `${id}.cjs`);
  mkdirSync(scratch, { recursive: true });
  writeFileSync(script, program.node);
  return [...(program.sideLine ? ON_SIDE_LINE : []), ...node, script];
}
