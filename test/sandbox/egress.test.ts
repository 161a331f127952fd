// Every target is a loopback server that the test itself started.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAX_CONNECTIONS } from "../../src/sandbox/egress/relay.ts";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { splice } from "../../src/sandbox/protocol/wire.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const PATIENCE = { timeout: 60_000, interval: 100 };
const HOST = "127.0.0.1";
const PASSWORD = "dummy p@ss";
const LOGIN = Buffer.from(`operator:${PASSWORD}`).toString("base64");
const hasOpenssl = !(await execa("openssl", ["version"], { reject: false })).failed;

/** The test image has no curl, so bash speaks to the gate on descriptor 3. */
const DIAL = 'exec 3<>/dev/tcp/127.0.0.1/$(echo "$http_proxy" | cut -d: -f3)';
const SKIP_HEADERS = "while read -r line <&3 && [ \"$line\" != $'\\r' ]; do :; done";
const send = (line, headers = "") => `printf '${line} HTTP/1.0\\r\\n${headers}\\r\\n' >&3`;
const ask = (line, headers = "") => `${DIAL}; ${send(line, headers)}; cat <&3`;
const lsRemote = (url) => `no_proxy= NO_PROXY= git ls-remote ${url}`;

async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, HOST), "listening");
  const { port } = server.address();
  return { at: `${HOST}:${port}`, port, sockets };
}

/** Answers as a git repository with one branch. */
async function site(tls = undefined) {
  const seen = [];
  const serve = (request, response) => {
    seen.push(request.headers);
    response.end(request.url.includes("info/refs") ? `${"1".repeat(40)}\trefs/heads/main\n` : "ref: refs/heads/main\n");
  };
  return { seen, ...(await listen(tls ? createTlsServer(tls, serve) : createServer(serve))) };
}

async function operatorProxy(target) {
  const seen = [];
  const knows = ({ method, headers }) => seen.push(method) && headers["proxy-authorization"] === `Basic ${LOGIN}`;
  const server = createServer((request, response) => {
    if (!knows(request)) return response.writeHead(407).end(JSON.stringify(request.headers));
    const onward = { host: HOST, port: target.port, path: new URL(request.url).pathname };
    httpRequest(onward, (answer) => answer.pipe(response)).end();
  });
  server.on("connect", (request, client) => {
    if (!knows(request)) return client.end(`HTTP/1.1 407 No\r\n\r\n${JSON.stringify(request.headers)}`);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(client, connect(target.port, HOST));
  });
  const { at } = await listen(server);
  const env = (password) => {
    const url = `http://operator:${encodeURIComponent(password)}@${at}`;
    return { HTTP_PROXY: url, HTTPS_PROXY: url };
  };
  return { seen, env };
}

async function start(name, { admits = () => true, listed = [HOST], env = {} } = {}) {
  const own = Object.entries(process.env).filter(([key]) => !/_proxy$|^NODE_EXTRA_CA_CERTS$/i.test(key));
  const engine = await selectEngine(name, { image: TEST_IMAGE, env: { ...Object.fromEntries(own), ...env } });
  const sandbox = startSandbox(emptyFolder(), { engine, egress: { admits, private: listed } });
  return { sandbox, say: async (command) => (await run(sandbox, command)).output.trim() };
}

function suite(name) {
  test("refuses a host until it is admitted, and a private one until it is listed", async () => {
    const { at, port, seen } = await site();
    const [asked, listed] = [[], []];
    let admitted = false;
    const { say } = await start(name, { admits: (host) => asked.push(host) && admitted, listed });

    for (const line of [`GET http://LocalHost.:${port}/`, `CONNECT 0x7f.1:${port}`]) {
      expect(await say(ask(line))).toMatch(/^HTTP\/1.1 403 .*network permission does not allow/s);
    }
    expect(asked).toEqual(["localhost", HOST]);
    admitted = true;
    for (const line of [`GET http://${at}/`, `CONNECT localhost:${port}`, `CONNECT [::ffff:7f00:1]:${port}`]) {
      expect(await say(ask(line))).toMatch(/^HTTP\/1.1 403 .*private network/s);
    }
    expect(seen).toEqual([]);
    listed.push("127.0.0.0/8", "localhost");
    expect(await say(lsRemote(`http://${at}/`))).toContain("refs/heads/main");
    expect(await say(ask(`GET http://localhost:${port}/`, "Host: other.example\\r\\n"))).toContain("200 OK");
    expect(seen.at(-1).host).toBe(`localhost:${port}`);
    expect(await say('echo "$NO_PROXY"')).toBe(name === "none" ? "" : "localhost,127.0.0.1,::1,0.0.0.0");
  });

  describeWith("openssl", hasOpenssl, "TLS", () => {
    test("passes through, and the operator's authority is trusted beside the usual ones", async () => {
      const folder = emptyFolder();
      const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test";
      await execa("openssl", [...make.split(" "), "-addext", `subjectAltName=IP:${HOST}`], { cwd: folder });
      const [key, cert] = ["key", "cert"].map((file) => readFileSync(join(folder, file), "utf8"));
      writeFileSync(join(folder, "both"), `\uFEFF${key}${cert}`.replaceAll("\n", "\r\n"));
      const { at } = await site({ key, cert });
      const { say } = await start(name, { env: { NODE_EXTRA_CA_CERTS: join(folder, "both") } });

      expect(await say(lsRemote(`https://${at}/`))).toContain("refs/heads/main");
      expect(await say(`unset GIT_SSL_CAINFO SSL_CERT_FILE; ${lsRemote(`https://${at}/`)}`)).toMatch(/certificate/);
      expect(Number(await say('grep -c "BEGIN CERT" "$SSL_CERT_FILE"'))).toBeGreaterThan(50);
      expect(await say('grep -c "PRIVATE KEY" "$SSL_CERT_FILE"')).toBe("0");
    });
  });

  test("goes through the operator's proxy, whose password stays outside", async () => {
    const target = await site();
    const proxy = await operatorProxy(target);
    const listed = [HOST];
    const { say } = await start(name, { env: proxy.env(PASSWORD), listed });

    expect(await say(lsRemote(`http://${target.at}/`))).toContain("refs/heads/main");
    const tunnelled = `${DIAL}; ${send(`CONNECT ${target.at}`)}; ${send("GET /")}; cat <&3`;
    expect(await say(tunnelled)).toContain("refs/heads/main");
    expect(await say("env")).not.toMatch(/operator|dummy%20/);
    expect(await say(ask(`TRACE http://${target.at}/`))).toContain(" 405 ");
    listed.pop();
    expect(await say(ask(`CONNECT ${target.at}`))).toContain("private network");
    expect(proxy.seen.filter((method) => method !== "GET")).toEqual(["CONNECT"]);
    expect(proxy.seen).toContain("GET");
  });

  test("carries a large body each way", async () => {
    const body = randomBytes(8 * 2 ** 20);
    const digest = createHash("sha256").update(body).digest("hex");
    const { at } = await listen(
      createServer(async (request, response) => {
        response.end(
          request.method === "GET" ? body : await text(request.pipe(createHash("sha256").setEncoding("hex"))),
        );
      }),
    );
    const { say } = await start(name);
    await say(`${DIAL}; ${send(`GET http://${at}/`)}; ${SKIP_HEADERS}; cat <&3 > body`);
    const length = `Content-Length: ${body.length}\\r\\n`;
    for (const opening of [send(`PUT http://${at}/`, length), `${send(`CONNECT ${at}`)}; ${send("PUT /", length)}`]) {
      expect(await say(`${DIAL}; ${opening}; cat body >&3; cat <&3`)).toContain(digest);
    }
  });

  test.each(["disconnect", "close"])("%s ends the connections that are open", async (method) => {
    const { at, sockets } = await listen(createServer(() => {}));
    const { sandbox, say } = await start(name);
    const waiting = Promise.allSettled([say(ask(`CONNECT ${at}`)), say(ask(`GET http://${at}/`))]);
    await expect.poll(() => sockets.size, PATIENCE).toBe(2);
    await sandbox[method]();
    await expect.poll(() => sockets.size, PATIENCE).toBe(0);
    const status = method === "close" ? "rejected" : "fulfilled";
    expect(await waiting).toMatchObject([{ status }, { status }]);
  });
}

for (const { name, present } of ENGINES) describeWith(name, present, `the gate under ${name}`, () => suite(name));
describe("the gate under none", () => suite("none"));

test("a sandbox without egress is told of no proxy", async () => {
  expect((await run(startSandbox(emptyFolder()), "env")).output).not.toMatch(/_proxy=/i);
});

test("a download that nobody reads stalls at its source, while calls go on", async () => {
  let sent = 0;
  const chunk = Buffer.alloc(2 ** 20);
  const flood = (response) => response.write(chunk, (error) => error || (++sent < 500 && flood(response)));
  const { at } = await listen(createServer((_, response) => flood(response)));
  const { say } = await start("none");
  await say(`${DIAL}; ${send(`GET http://${at}/`)}; sleep 600 &`);
  await expect.poll(() => sent, PATIENCE).toBeGreaterThan(0);
  for (let before = 0; before !== sent; ) {
    before = sent;
    for (let turn = 0; turn < 20; turn++) expect(await say("echo here")).toBe("here");
  }
  expect(sent).toBeLessThan(100);
});

test("a connection past the limit is closed, and there is room again afterwards", async () => {
  const { at } = await site();
  const { sandbox, say } = await start("none");
  const fill = `for n in $(seq 10 ${9 + MAX_CONNECTIONS}); do eval "exec $n<>/dev/tcp/127.0.0.1/$port"; done`;
  const port = 'port=$(echo "$http_proxy" | cut -d: -f3); ulimit -n 1024';
  expect(await say(`${port}; ${fill}; ${DIAL}; cat <&3; echo closed`)).toBe("closed");
  sandbox.disconnect();
  expect(await say(ask(`GET http://${at}/`))).toContain("200 OK");
});

test("says what is wrong with a request, a target or the operator's proxy", async () => {
  const target = await site();
  const proxy = await operatorProxy(target);
  const { say } = await start("none", { env: proxy.env("wrong") });
  for (const line of ["GET /", `CONNECT ${HOST}`, `CONNECT ${HOST}:99999`, "nonsense"]) {
    expect(await say(ask(line))).toContain(" 400 ");
  }
  for (const line of [`GET http://${target.at}/`, `CONNECT ${target.at}`]) {
    expect(await say(ask(line))).toMatch(/ 502 .*proxy answered with status 407\.$/s);
  }
  const direct = await start("none");
  for (const reply of [
    "",
    "HTTP/1.1 099 Odd\r\n\r\n",
    "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: a\r\n\r\n",
  ]) {
    const { at } = await listen(createServer((request) => request.socket.end(reply)));
    expect(await direct.say(ask(`GET http://${at}/`))).toContain(" 502 ");
  }
});

test("an extra authority that cannot be read is named", async () => {
  const { say } = await start("none", { env: { NODE_EXTRA_CA_CERTS: join(emptyFolder(), "missing") } });
  await expect(say("true")).rejects.toThrow("NODE_EXTRA_CA_CERTS cannot be read");
});
