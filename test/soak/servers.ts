import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { asUser, startProgram } from "./programs.ts";

const VERSIONS = "/usr/lib/postgresql";
const newest = existsSync(VERSIONS) ? Math.max(...readdirSync(VERSIONS).map(Number)) : "none";
const POSTGRES = join(VERSIONS, `${newest}`, "bin");

export function hasServerPrograms() {
  const runs = (name) => !execaSync(name, ["--version"], { reject: false }).failed;
  return [join(POSTGRES, "postgres"), "redis-server", "redis-cli", "setpriv"].every(runs);
}

/** A Redis of its own, not yet started. It keeps its keys over a restart. */
export async function ownRedis(folder: string) {
  mkdirSync(folder);
  const [port, socket] = [await freePort(), join(folder, "socket")];
  const settings = { bind: "127.0.0.1", port, unixsocket: socket, dir: folder, save: "", appendonly: "yes" };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  return {
    ...restartable(["redis-server", ...args], { cwd: folder, ready: /ready to accept connections/i }),
    url: `redis://127.0.0.1:${port}`,
    /** Goes by the socket in its folder, which can be no other server's. */
    command: async (...words) => (await execa("redis-cli", ["-e", "-s", socket, ...words])).stdout,
  };
}

/** A PostgreSQL of its own, not yet started. Without `fsync` it still survives the death of its processes. */
export async function ownPostgres(folder: string, fsync = false) {
  mkdirSync(folder, { mode: 0o700 });
  if (process.getuid() === 0) await execa("chown", ["postgres:", folder]);
  const init = ["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", folder];
  await execa("setpriv", [...asUser("postgres"), "--", join(POSTGRES, "initdb"), ...init], { cwd: folder });
  const port = await freePort();
  const command = [join(POSTGRES, "postgres"), "-D", folder, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""];
  if (!fsync) command.push("-F");
  return {
    ...restartable(command, { cwd: folder, user: "postgres", fatal: "SIGQUIT", ready: /ready to accept connections/ }),
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
  };
}

function restartable(command, options) {
  let program: ReturnType<typeof startProgram> | undefined;
  return {
    async start() {
      program = startProgram(command, options);
      await program.ready;
    },
    /** Without a signal, as in a crash. */
    stop: async (signal?: NodeJS.Signals) => program?.end(signal),
  };
}

/** Below the range that the kernel hands out, so that nothing is given the port during a restart. */
async function freePort() {
  for (let attempt = 1; ; attempt++) {
    const port = randomInt(10_000, 20_000);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (attempt === 20) throw error;
    }
  }
}
