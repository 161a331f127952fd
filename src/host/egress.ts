import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import type { MessageConnection } from "vscode-jsonrpc/node";
import { Channel, type EgressSettings, type Frame, NOTIFICATIONS, splice } from "../sandbox/protocol/wire.ts";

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
  "GIT_SSL_CAINFO",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "AWS_CA_BUNDLE",
];

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/** Relays a loopback port to the gate in the worker. Returns the variables that lead programs there. */
export async function openEgress(
  connection: MessageConnection,
  { port = 0, direct, certificates }: EgressSettings,
  home: string,
): Promise<Record<string, string>> {
  const proxy = `http://127.0.0.1:${await listen(connection, port)}`;
  return {
    ...allSetTo(PROXY_VARIABLES, proxy),
    ...allSetTo(["NO_PROXY", "no_proxy"], direct.join(",")),
    NODE_USE_ENV_PROXY: "1",
    ...(certificates ? allSetTo(BUNDLE_VARIABLES, await writeBundle(certificates, home)) : {}),
  };
}

async function listen(connection: MessageConnection, port: number): Promise<number> {
  const channels = new Map<number, Channel>();
  const send = (frame: Frame): void => void connection.sendNotification(NOTIFICATIONS.tunnel, frame);
  connection.onNotification(NOTIFICATIONS.tunnel, (frame: Frame) => void channels.get(frame.id)?.receive(frame));
  let opened = 0;
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const id = ++opened;
    const channel = new Channel(id, send).on("close", () => channels.delete(id));
    channels.set(id, channel);
    send({ id, kind: "open" });
    splice(socket, channel);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

async function writeBundle(certificates: string, home: string): Promise<string> {
  const system = SYSTEM_BUNDLES.find((path) => existsSync(path));
  const roots = system ? [readFileSync(system, "utf8")] : (await import("node:tls")).rootCertificates;
  const bundle = join(home, ".ca-bundle.pem");
  writeFileSync(bundle, [...roots, certificates, ""].join("\n"));
  return bundle;
}

function allSetTo(names: readonly string[], value: string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, value]));
}
