import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const LAST_LINES = 20;

interface Options {
  /** Matches the line by which it says that it is ready. */
  readonly ready: RegExp;
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Whom it runs as, when we are root. */
  readonly user?: string;
  /** The signal that ends it at once. The kernel also sends it if this process dies. */
  readonly fatal?: NodeJS.Signals;
  readonly onLine?: (line: string) => void;
}

/** The arguments with which `setpriv` changes to this user, if we are root. */
export function asUser(user: string | undefined) {
  return user && process.getuid() === 0 ? [`--reuid=${user}`, `--regid=${user}`, "--clear-groups"] : [];
}

/** Starts a program that cannot outlive this process. `ready` gives the match, and rejects if it exits first. */
export function startProgram(command: string[], { ready, cwd, env, user, fatal = "SIGKILL", onLine }: Options) {
  const args = [...asUser(user), `--pdeathsig=${fatal}`, "--", ...command];
  const child = spawn("setpriv", args, { cwd, env: { PATH: process.env.PATH, ...env }, stdio: "pipe" });
  const said = [];
  const exited = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve(signal ?? code)).on("error", resolve),
  );
  const program = {
    pid: child.pid,
    /** Whether it was told to end. */
    dismissed: false,
    exited,
    lastWords: () => said.join("\n"),
    ready: new Promise<RegExpMatchArray>((resolve, reject) => {
      for (const output of [child.stdout, child.stderr]) {
        createInterface(output).on("line", (line) => {
          if (said.push(line) > LAST_LINES) said.shift();
          onLine?.(line);
          if (ready.test(line)) resolve(line.match(ready));
        });
      }
      child.on("error", reject).on("close", () => reject(new Error(`${command[0]} exited:\n${said.join("\n")}`)));
    }),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    async end(signal = fatal) {
      program.dismissed = true;
      child.kill(signal);
      await exited;
    },
  };
  return program;
}
