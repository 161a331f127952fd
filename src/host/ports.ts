// The localhost that a sandbox shares with its services.
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import type { PortParams } from "../sandbox/protocol/ports.ts";
import { splice } from "../sandbox/protocol/wire.ts";
import type { Handlers } from "./handlers.ts";
import { processIds, readProc } from "./proc.ts";

const LISTENING = "0A";
const LOOK_EVERY_MS = 1000;

/** 127.0.0.1, as /proc writes it at the end of an IPv4 or a mapped address. */
const LOOPBACK = /(?:^|^0{16}FFFF0000)0100007F$/;

export const portHandlers: Handlers<keyof PortParams> = {
  "ports.listening": async () => listeningPorts(),

  async "ports.forward"({ from, to }) {
    const options = { allowHalfOpen: true, noDelay: true };
    const server = createServer(options, (socket) =>
      splice(socket, connect({ ...options, host: "localhost", port: to })),
    );
    await once(server.listen(from, "127.0.0.1"), "listening");
    return null;
  },
};

function listeningPorts(): number[] {
  const own = new Set(filesOf(process.pid));
  const others = tcpSockets().filter(({ state, file }) => state === LISTENING && !own.has(file));
  return others.map(({ local }) => local.port);
}

/**
 * Notes the ports that are open now. The result says whether any has had a new connection since, and ends the watch.
 * The kernel lists a connection for a minute after it has closed.
 */
export function watchServices(): () => boolean {
  const ports = listeningPorts();
  if (ports.length === 0) return () => false;
  const connections = (): string[] =>
    tcpSockets()
      .filter(({ local, remote }) => ports.includes(local.port) || ports.includes(remote.port))
      .map(({ local, remote }) => [local.port, remote.port].sort().join());
  const earlier = new Set(connections());
  let used = false;
  const look = (): boolean => (used ||= connections().some((connection) => !earlier.has(connection)));
  const timer = setInterval(look, LOOK_EVERY_MS);
  return () => {
    clearInterval(timer);
    return look();
  };
}

/**
 * Whether a connection's other end is held by one of the sandbox's programs. A service's processes are in another
 * namespace, which /proc does not list. The tool host does not count, since it forwards ports for anyone.
 */
export function comesFromSandbox({ remoteAddress, remotePort, localPort }: Socket): boolean {
  if (remoteAddress !== "127.0.0.1") return false;
  const ends = tcpSockets().filter(
    ({ local, remote }) =>
      local.port === remotePort && remote.port === localPort && LOOPBACK.test(local.host) && LOOPBACK.test(remote.host),
  );
  const newestFirst = processIds()
    .filter((id) => id !== process.pid)
    .reverse();
  return newestFirst.some((id) => filesOf(id).some((file) => ends.some((end) => end.file === file)));
}

interface Address {
  readonly host: string;
  readonly port: number;
}

function tcpSockets(): { local: Address; remote: Address; state?: string; file: string }[] {
  const address = (text = ""): Address => ({ host: text.slice(0, -5), port: Number.parseInt(text.slice(-4), 16) });
  return ["net/tcp", "net/tcp6"]
    .flatMap((table) => readProc(table).trim().split("\n").slice(1))
    .map((line) => line.trim().split(/\s+/))
    .map((row) => ({ local: address(row[1]), remote: address(row[2]), state: row[3], file: `socket:[${row[9]}]` }));
}

/** A process can end, or close a file, at any moment. */
function filesOf(id: number): string[] {
  const attempt = (look: () => string[]): string[] => {
    try {
      return look();
    } catch {
      return [];
    }
  };
  const folder = `/proc/${id}/fd`;
  return attempt(() => readdirSync(folder)).flatMap((fd) => attempt(() => [readlinkSync(`${folder}/${fd}`)]));
}
