import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { ENGINES, leftoverContainers, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const POSTGRES = "localhost/countersign-postgres:test";
const PATIENCE = { timeout: 60_000, interval: 500 };

const script = (text, more = {}) => ({ image: TEST_IMAGE, variables: {}, command: ["bash", "-c", text], ...more });

for (const { name, present } of ENGINES.slice(0, 2)) {
  async function start(spec) {
    const label = randomUUID();
    const engine = await selectEngine(name, { image: TEST_IMAGE, env: process.env });
    const sandbox = startSandbox(emptyFolder(), { engine, label, ...spec });
    const say = async (command) => (await run(sandbox, command)).output.trim();
    return { engine, sandbox, say, containers: () => leftoverContainers(name, label) };
  }

  describeWith(name, present, `services under ${name}`, () => {
    test("PostgreSQL answers the first command, by port, forwarded port and name, and goes with the sandbox", async () => {
      const variables = { POSTGRES_HOST_AUTH_METHOD: "trust", POSTGRES_DB: "shop" };
      const services = { db: { image: POSTGRES, variables, ready: "pg_isready", ports: ["5433:5432"] } };
      const resources = { memory: 2 ** 30, cpus: 1.5, disk: 2 ** 30 };
      const mark = `.${randomUUID()}`;
      const { engine, sandbox, say, containers } = await start({ image: POSTGRES, services, resources, mark });

      const ask = (where) => `psql -U postgres ${where} -Atc 'select current_database()' shop`;
      const places = ["-h localhost", "-h 127.0.0.1 -p 5433", "-h db"];
      expect(await say(places.map(ask).join("; "))).toBe("shop\nshop\nshop");
      expect(await say("cat /proc/[0-9]*/comm")).not.toContain("postgres");
      const all = JSON.parse((await execa(name, ["inspect", ...(await containers())])).stdout);
      expect(all.map(({ HostConfig }) => [HostConfig.Memory, HostConfig.NanoCpus])).toEqual(
        Array(3).fill([2 ** 30, 1.5e9]),
      );
      expect((await engine.containers.list()).filter((container) => container.endsWith(mark))).toHaveLength(3);

      await sandbox.close();
      expect(await containers()).toEqual([]);
    });

    test("a service has no network, and the gate serves only the sandbox's own programs", async () => {
      const requests = [];
      const server = createServer((request, response) => response.end(`${requests.push(request.url)}`));
      await once(server.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void server.close());
      const get = (port, path) =>
        `(exec 3<>/dev/tcp/127.0.0.1/${port}; printf 'GET http://127.0.0.1:${server.address().port}/${path} HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3) 2>/dev/null`;
      const tries = [30128, 30129, 30130, 8000].map((port) => get(port, "service")).join("; ");
      const curious = script(`${tries}; echo interfaces: $(tail -n +3 /proc/net/dev | cut -d: -f1); exit 3`, {
        ports: ["8000:30128"],
        optional: true,
      });
      const egress = { admits: () => true, private: ["127.0.0.1"] };
      const { say } = await start({ services: { curious }, egress });

      expect(await say(get("\x24{HTTP_PROXY##*:}", "sandbox"))).toBe("HTTP/1.1 200 OK");
      expect(await say("echo $HTTP_PROXY $NO_PROXY")).toMatch(/:30128 .*,curious$/);
      expect(await say("false")).toBe(
        "The service curious did not start. It exited with status 3. The end of its log:\ninterfaces: lo",
      );
      expect(requests).toEqual(["/sandbox"]);
    });

    test("one that dies fails commands with the end of its log, and leaves the files in reach", async () => {
      const { sandbox } = await start({ services: { db: { image: POSTGRES, variables: {} } } });
      const error = await run(sandbox, "true").catch((reason) => reason);
      expect(error).toBeInstanceOf(SandboxError);
      expect(error.message).toMatch(/^The service db did not start. It exited with status 1.*Set POSTGRES_PASSWORD.$/s);
      expect(await sandbox.call("project.sources", { extensions: [] })).toEqual([]);
    });
  });
}

describeWith("docker", ENGINES[0].present, "a service", () => {
  const start = async (spec) =>
    startSandbox(emptyFolder(), {
      engine: await selectEngine("docker", { image: TEST_IMAGE, env: process.env }),
      ...spec,
    });

  test("that never gets ready says what was waited for", async () => {
    const services = { slow: script("echo loading; sleep 600", { ready: "echo not yet; false" }) };
    await expect(run(await start({ services, lifetimeMs: 20_000 }), "true")).rejects.toThrow(
      "It was not ready in time. `echo not yet; false` did not pass (not yet). The end of its log:\nloading",
    );
  });

  test("that writes past its limit is ended, and named beside the next failure", async () => {
    const fill = "for n in $(seq 60); do head -c 2M /dev/zero >>/var/data; sleep 1; done";
    const resources = { memory: 2 ** 28, cpus: 1, disk: 2 ** 22 };
    const sandbox = await start({ services: { db: script(fill, { ready: "true" }) }, resources });
    await expect
      .poll(async () => (await run(sandbox, "false")).output, PATIENCE)
      .toMatch(/The service db was ended, because it wrote \d+ MiB, .* resources.disk/);
  });

  test("that is missing is named", async () => {
    const services = { db: { image: "localhost/countersign-missing:test", variables: {} } };
    await expect(run(await start({ services }), "true")).rejects.toThrow(
      "The service db did not start. The image localhost/countersign-missing:test cannot be pulled",
    );
  });

  test("is waited for by its port, and named beside a failure once it has died", async () => {
    const serve = `use IO::Socket; sleep 2; IO::Socket::INET->new(LocalPort => 7000, Listen => 1)->accept; die "bye\\n"`;
    const sandbox = await start({
      services: { once: script("", { command: ["perl", "-e", serve], ports: ["7000:7000"] }) },
    });
    expect(await run(sandbox, ": </dev/tcp/once/7000")).toMatchObject({ exitCode: 0, output: "" });
    await expect
      .poll(async () => (await run(sandbox, "false")).output, PATIENCE)
      .toMatch(/The service once exited.*\nbye/);
  });
});

for (const { name, present } of ENGINES.slice(0, 2)) {
  describeWith(name, present, `a worker that is killed under ${name}`, () => {
    test("takes its services with it", async () => {
      const label = randomUUID();
      const services = { stubborn: script("trap '' TERM HUP PIPE; sleep 600", { ready: "true" }) };
      const spec = { workspace: emptyFolder(), borrowed: [], image: TEST_IMAGE, label, lifetimeMs: 300_000, services };
      const source = `const { containerEngine } = await import("./src/sandbox/engines/container.ts");
        const sandbox = containerEngine("${name}", process.env).start(${JSON.stringify(spec)});
        await sandbox.call("process.run", { command: "true", timeoutMs: 60000, maxLines: 1, maxBytes: 1 });
        console.log("ready");`;
      const worker = execa("node", ["--import=./bench/typescript.mjs", "--input-type=module", "-e", source], {
        reject: false,
      });
      onTestFinished(() => void worker.kill("SIGKILL"));
      await Promise.race([once(worker.stdout, "data"), worker]);
      expect(await leftoverContainers(name, label)).toHaveLength(3);

      worker.kill("SIGKILL");
      await expect.poll(() => leftoverContainers(name, label), PATIENCE).toEqual([]);
    });
  });
}
