import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import type { Shell, ShellCommand, ShellResult } from "../api.d.ts";
import { shellWord } from "../shell-word.ts";

interface Settings {
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly nothrow?: true;
}

/** The part of Bun's `$` that plugins commonly use. */
export function shellIn(cwd: string): Shell {
  return (strings, ...values) => {
    const words = values.map((value) => [value].flat().map(String).map(shellWord).join(" "));
    return command(String.raw(strings, ...words), { cwd });
  };
}

function command(line: string, settings: Settings): ShellCommand {
  let running: Promise<ShellResult> | undefined;
  const result = (): Promise<ShellResult> => {
    running ??= run(line, settings);
    return running;
  };
  return {
    cwd: (cwd) => command(line, { ...settings, cwd }),
    env: (env) => command(line, { ...settings, env }),
    nothrow: () => command(line, { ...settings, nothrow: true }),
    quiet: () => command(line, settings),
    text: async () => (await result()).text(),
    json: async () => JSON.parse((await result()).text()),
    catch: (handle) => result().catch(handle),
    // biome-ignore lint/suspicious/noThenProperty: awaiting a command is what starts it.
    then: (resolved, rejected) => result().then(resolved, rejected),
  };
}

async function run(line: string, { cwd, env, nothrow }: Settings): Promise<ShellResult> {
  const child = spawn("/bin/sh", ["-c", line], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, [code]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, "close"),
  ]);
  const result = { exitCode: code ?? 1, stdout, stderr, text: () => stdout.toString() };
  if (code === 0 || nothrow) return result;
  throw Object.assign(new Error(`${line} failed with exit code ${result.exitCode}.\n${stderr}`.trim()), result);
}
