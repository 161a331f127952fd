import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import type { MessageConnection } from "vscode-jsonrpc/node";
import {
  Channel,
  CLIENTS,
  type Client,
  type EgressSettings,
  type Frame,
  NOTIFICATIONS,
  type Opening,
  splice,
} from "../sandbox/protocol/wire.ts";
import { jvmSettings } from "./jvm.ts";

const PROXY_VARIABLES = [
  "HTTP_PROXY",
  "http_proxy",
  "HTTPS_PROXY",
  "https_proxy",
  "YARN_HTTP_PROXY",
  "YARN_HTTPS_PROXY",
];

/** Each of these replaces a program's roots, so the file has to hold the usual ones too. */
const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
  "NPM_CONFIG_CAFILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "AWS_CA_BUNDLE",
];

const BUNDLE = ".ca-bundle.pem";
const GIT_BUNDLE = ".ca-bundle-git.pem";
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/** Relays loopback ports to the gate in the worker, and leads programs there. Returns the variables for that. */
export async function openEgress(
  connection: MessageConnection,
  { port, direct, certificates, tools = {} }: EgressSettings,
  home: string,
  accepts: (socket: Socket) => boolean,
): Promise<Record<string, string>> {
  const listen = listener(connection, accepts);
  const portFor = (client: Client): Promise<number> => listen(port ? port + CLIENTS.indexOf(client) : 0, { client });
  const [other, jvm, git] = await Promise.all([portFor("other"), portFor("jvm"), portFor("git")]);
  // Where a port cannot be had, the program that wanted the route says that it could not connect.
  const forwards = direct.length > 0 ? (tools.forwards ?? []) : [];
  await Promise.allSettled(
    forwards.map(({ host, port, client }) => listen(port, { client, authority: `${host}:${port}` })),
  );

  const usual = Object.values(certificates).some(Boolean) ? await usualRoots() : [];
  const rootsOf = (client: Client): string | undefined =>
    certificates[client] ? [...usual, certificates[client], ""].join("\n") : undefined;
  const [roots, gitRoots] = [rootsOf("other"), rootsOf("git")];
  const bundle = join(home, BUNDLE);
  const java = jvmSettings(home, { port: jvm, direct, roots: rootsOf("jvm") });
  const gitProxies = (tools.gitOrigins ?? []).map((origin) => `[http "${origin}"]\n\tproxy = ${proxyAt(git)}\n`);
  const files = [
    roots ? { [BUNDLE]: roots, ".wgetrc": `ca_certificate = ${bundle}\n` } : {},
    gitRoots ? { [GIT_BUNDLE]: gitRoots } : {},
    java.files,
    { ".gitconfig": gitProxies.join("") },
    tools.files ?? {},
  ];
  for (const [path, content] of files.flatMap((some) => Object.entries(some))) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    appendFileSync(join(home, path), content);
  }
  return {
    ...allSetTo(PROXY_VARIABLES, proxyAt(other)),
    ...allSetTo(["NO_PROXY", "no_proxy"], direct.join(",")),
    NODE_USE_ENV_PROXY: "1",
    ...(roots ? allSetTo(BUNDLE_VARIABLES, bundle) : {}),
    ...(gitRoots ? { GIT_SSL_CAINFO: join(home, GIT_BUNDLE) } : {}),
    ...java.variables,
    ...tools.variables,
  };
}

/** Returns the function that opens one port, and resolves to its number. */
function listener(
  connection: MessageConnection,
  accepts: (socket: Socket) => boolean,
): (port: number, opening: Opening) => Promise<number> {
  const channels = new Map<number, Channel>();
  const send = (frame: Frame): void => void connection.sendNotification(NOTIFICATIONS.tunnel, frame);
  connection.onNotification(NOTIFICATIONS.tunnel, (frame: Frame) => void channels.get(frame.id)?.receive(frame));
  let opened = 0;
  return async (port, opening) => {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      if (!accepts(socket)) return void socket.destroy();
      const id = ++opened;
      const channel = new Channel(id, send).on("close", () => channels.delete(id));
      channels.set(id, channel);
      send({ id, kind: "open", ...opening });
      splice(socket, channel);
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  };
}

async function usualRoots(): Promise<readonly string[]> {
  const system = SYSTEM_BUNDLES.find((path) => existsSync(path));
  return system ? [readFileSync(system, "utf8")] : (await import("node:tls")).rootCertificates;
}

function proxyAt(port: number): string {
  return `http://127.0.0.1:${port}`;
}

function allSetTo(names: readonly string[], value: string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, value]));
}
