// Private registries on loopback, and sandboxes that get them from the worker.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { TLSSocket } from "node:tls";
import { onTestFinished, vi } from "vitest";
import { Doorman } from "../../src/agent/doorman.ts";
import { folderFiles } from "../../src/config/files/folder.ts";
import { readOnlyAccess } from "../../src/environment/registries.ts";
import { createAuthority } from "../../src/sandbox/egress/authority.ts";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { load, operatorOf } from "../config/support.ts";
import { TEST_IMAGE } from "./engines.ts";
import { emptyFolder, run, startSandbox } from "./sandbox.ts";

export const TOKEN = "dummy-token-0123456789";
export const basic = (user: string) => `Basic ${Buffer.from(`${user}:${TOKEN}`).toString("base64")}`;

/** Verdaccio and the package managers that the machine lacks. `.ci/services` installs them there. */
export const PACKAGE_TOOLS = process.env.PACKAGE_TOOLS ?? "/var/tmp/countersign-ci/package-tools";
export const hasPackageTools = existsSync(join(PACKAGE_TOOLS, "installed"));

/** Stands for a company's own authority, which the operator trusts through NODE_EXTRA_CA_CERTS. */
const company = createAuthority();

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function tarball(files: Record<string, string>) {
  const [top = ""] = Object.keys(files).map((path) => path.split("/")[0]);
  return execFileSync("tar", ["-czf", "-", top], { cwd: writeFiles(emptyFolder(), files) });
}

export const digest = (algorithm: string, bytes: Buffer | string, encoding: "hex" | "base64" = "hex") =>
  createHash(algorithm).update(bytes).digest(encoding);

/** Serves `paths`, whose values are bodies or listeners, to those who send `authorization`. It speaks TLS too. */
export async function servePaths(paths, authorization: string | undefined = undefined, host = "127.0.0.1") {
  const seen: { line: string; authorization: string | undefined }[] = [];
  const http = createServer((request, response) => {
    seen.push({ line: `${request.method} ${request.url}`, authorization: request.headers.authorization });
    const found = paths[request.url ?? ""];
    if (authorization && request.headers.authorization !== authorization) response.writeHead(401).end();
    else if (typeof found === "function") found(request, response);
    else response.writeHead(found === undefined ? 404 : 200, { "content-type": "text/html" }).end(found);
  });
  const secureContext = await (await company).contextFor(host);
  const tls = createTcpServer((socket) =>
    http.emit("connection", new TLSSocket(socket, { isServer: true, secureContext })),
  );
  await Promise.all([http, tls].map((server) => once(server.listen(0, host), "listening")));
  onTestFinished(() => {
    tls.close();
    http.close().closeAllConnections();
  });
  const at = (server) => `${host}:${(server.address() as AddressInfo).port}`;
  return { http: `http://${at(http)}`, https: `https://${at(tls)}`, seen };
}

/** A sandbox on `files`, with these entries of the operator's. Hosts get the action in `rules`, or else an ask. */
export async function sandboxWith(entries: object[], options = {}) {
  const { files = {}, rules = {}, listed = [], engine: name = "none", github, variables } = options;
  const { config } = await load({}, { operator: operatorOf(JSON.stringify({ registries: entries })) });
  const folder = writeFiles(emptyFolder(), files);
  const certificates = join(writeFiles(emptyFolder(), { "ca.pem": (await company).certificate }), "ca.pem");
  const own = Object.entries(process.env).filter(([key]) => !/_proxy$/i.test(key));
  const env = { ...Object.fromEntries(own), NODE_EXTRA_CA_CERTS: certificates };
  env.PATH = `${PACKAGE_TOOLS}/bin:${env.PATH}`;
  const doorman = new Doorman(({ subject }) => ({ action: rules[subject] ?? "ask" }));
  const access = { registries: config.registries, files: folderFiles(folder), variables: {}, policy: doorman, github };
  const egress = {
    admits: (host) => doorman.admits(host),
    private: listed,
    readOnly: (ask) => readOnlyAccess(access, ask),
  };
  const engine = await selectEngine(name, { image: TEST_IMAGE, env });
  const sandbox = startSandbox(folder, { engine, egress, variables });
  return {
    doorman,
    sandbox,
    read: (path: string) => readFileSync(join(folder, path), "utf8"),
    /** Resolves to the output of a command that has to pass. */
    async sh(command: string) {
      const { exitCode, output } = await run(sandbox, `set -e; ${command}`);
      if (exitCode !== 0) throw new Error(`${command} failed:\n${output}`);
      return output.trim();
    },
  };
}

/** A real Verdaccio, in which every package needs a login. It has no uplink. */
export async function startVerdaccio() {
  const probe = createTcpServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const at = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
  await once(probe.close(), "close");
  const config = {
    storage: "./storage",
    auth: { htpasswd: { file: "./htpasswd" } },
    packages: { "**": { access: "$authenticated", publish: "$authenticated" } },
    web: { enable: false },
    log: { type: "stdout", level: "fatal" },
  };
  const folder = writeFiles(mkdtempSync(join(tmpdir(), "countersign-test-")), {
    "config.yaml": JSON.stringify(config),
  });
  const args = ["--config", join(folder, "config.yaml"), "--listen", at];
  const server = spawn(join(PACKAGE_TOOLS, "bin/verdaccio"), args, { stdio: "ignore" });
  const url = `http://${at}/`;
  const put = async (path: string, body: object, headers = {}) => {
    const request = { method: "PUT", headers: { "content-type": "application/json", ...headers } };
    const answer = await fetch(url + path, { ...request, body: JSON.stringify(body) });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.json();
  };
  const login = () => put("-/user/org.couchdb.user:ci", { name: "ci", password: "dummy-password" });
  const { token } = await vi.waitFor(login, { timeout: 90_000, interval: 200 });

  /** Publishes a module that exports its own name. Resolves to its `dist`. */
  async function publish(name: string) {
    const manifest = { name, version: "1.0.0" };
    const index = `module.exports = ${JSON.stringify(name)};\n`;
    const content = writeFiles(folder, { "package/package.json": JSON.stringify(manifest), "package/index.js": index });
    const bytes = execFileSync("tar", ["-czf", "-", "package"], { cwd: content });
    const file = `${name.split("/").at(-1)}-1.0.0.tgz`;
    const integrity = `sha512-${digest("sha512", bytes, "base64")}`;
    const dist = { tarball: `${url}${name}/-/${file}`, shasum: digest("sha1", bytes), integrity };
    const versions = { "1.0.0": { ...manifest, dist } };
    const attachments = { [file]: { data: bytes.toString("base64"), length: bytes.length } };
    const body = { name, versions, "dist-tags": { latest: "1.0.0" }, _attachments: attachments };
    await put(name.replace("/", "%2f"), body, { authorization: `Bearer ${token}` });
    return dist;
  }

  async function close() {
    server.kill("SIGKILL");
    await once(server, "exit");
    rmSync(folder, { recursive: true, force: true });
  }
  return { url, token, publish, close };
}
