import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, chownSync, copyFileSync, statSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { execa } from "execa";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { startServer } from "../../src/server/server.ts";
import { TEST_IMAGE } from "../support/engines.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { tempFolder } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { serverBackends } from "../support/stores.ts";
import { composeServices, copySource, npmSetting } from "./support.ts";

const BASE_IMAGE = process.env.COUNTERSIGN_TEST_BASE_IMAGE;
const IMAGE = `localhost/countersign:${randomUUID()}`;
const PATIENTLY = { timeout: 90_000, interval: 500 };

const podman = async (...args) => (await execa("podman", args.flat(3))).stdout;

async function startContainer(flags, command = []) {
  const id = await podman("run", "--detach", "--pull=never", "--memory=1g", flags, IMAGE, command);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error((await execa("podman", ["logs", id], { all: true })).all);
    await podman("rm", "--force", "--time=0", id);
  });
  return id;
}

async function healthy(id: string) {
  const logs = async () => (await execa("podman", ["logs", id], { all: true })).all;
  await vi.waitFor(async () => expect(await logs()).toContain("is listening on"), PATIENTLY);
  await podman("healthcheck", "run", id);
}

/** The exit code after the engine's stop signal. It would be 137 had the server not heard it. */
async function stop(id: string) {
  await podman("stop", "--time=60", id);
  return podman("inspect", "--format={{.State.ExitCode}}", id);
}

/** A network with only loopback, on which these addresses lead where they do outside. */
async function networkWith(urls: string[]) {
  const folder = tempFolder();
  const ports = urls.map((url) => new URL(url).port);
  for (const port of ports) {
    const server = createServer((client) => pipeline(client, connect(Number(port), "127.0.0.1"), client, () => {}));
    await once(server.listen({ path: join(folder, port), writableAll: true }), "listening");
    onTestFinished(() => void server.close());
  }
  copyFileSync("test/package/relay.mjs", join(folder, "relay.mjs"));
  chmodSync(folder, 0o755);
  const flags = ["--network=none", "--no-healthcheck", `--volume=${folder}:/relay`, "--entrypoint=node"];
  const id = await startContainer(flags, ["/relay/relay.mjs", "/relay", ports]);
  await vi.waitFor(async () => expect(await podman("logs", id)).toBe("ready"), PATIENTLY);
  return `--network=container:${id}`;
}

/** A Compose service's confinement, mounts and environment, as flags. */
function flagsOf({ read_only, tmpfs, cap_drop, security_opt, group_add, volumes, environment }) {
  return [
    [`--read-only=${read_only}`, "--read-only-tmpfs=false", `--tmpfs=${tmpfs}`, `--cap-drop=${cap_drop}`],
    [`--security-opt=${security_opt}`, `--group-add=${group_add}`],
    volumes.map(({ source, target }) => `--volume=${source}:${target}`),
    Object.entries(environment).flatMap(([name, value]) => (value === null ? [] : `--env=${name}=${value}`)),
  ];
}

describeWith("podman, docker and a base image", Boolean(BASE_IMAGE), "the image", () => {
  // Podman builds it, because it can lend npm's cache to a build that has no network.
  beforeAll(async () => {
    const [cache, registry] = await Promise.all([npmSetting("cache"), npmSetting("registry")]);
    const source = await copySource(await mkdtemp(join(tmpdir(), "countersign-image-")));
    await writeFile(join(source, "npmrc"), `offline=true\nregistry=${registry}\n`);
    await podman(
      ["build", "--format=docker", "--pull=never", "--layers=false", "--network=none", "--memory=4g"],
      [`--volume=${cache}:/root/.npm`, `--volume=${source}/npmrc:/root/.npmrc:ro`],
      [`--build-arg=BASE_IMAGE=${BASE_IMAGE}`, `--tag=${IMAGE}`, source],
    ).finally(() => rm(source, { recursive: true }));
  }, 600_000);
  afterAll(() => podman("rmi", "--ignore", IMAGE));

  test("with no settings it answers /healthz, not as root, and ends cleanly when it is stopped", async () => {
    const id = await startContainer(["--network=none"]);
    await healthy(id);
    const look = `const response = await fetch("http://127.0.0.1:3000/healthz");
      console.log(response.status, await response.text(), process.version);
      console.log(fs.readFileSync("/proc/1/status", "utf8"), fs.readdirSync("/opt/countersign/node_modules").join());`;
    const seen = await podman("exec", id, "node", "--input-type=module", "--eval", look);
    expect(seen).toMatch(/^200 {"status":"unregistered"} v24\./);
    expect(seen).toMatch(/^Uid:(?:\t1000){4}$/m);
    expect(seen).toContain(",probot,");
    expect(seen).not.toMatch(/,(?:typescript|esbuild|ai),/);
    const [, ...check] = JSON.parse(await podman("inspect", "--format={{json .Config.Healthcheck.Test}}", id));
    await expect(podman("exec", "--env=PORT=3001", id, check)).rejects.toThrow("ECONNREFUSED");
    expect(await stop(id)).toBe("0");
  });

  test("as Compose's worker, it brings Node and ripgrep to a sandbox whose image has neither", async () => {
    const [github, model, stores] = await Promise.all([startCheckedGitHub(), startScriptedModel(), serverBackends()]);
    onTestFinished(() => Promise.all([github.close(), model.close()]));
    const app = {
      APP_ID: String(github.app.id),
      PRIVATE_KEY: Buffer.from(github.app.privateKey).toString("base64"),
      WEBHOOK_SECRET: github.app.webhookSecret,
      GITHUB_API_URL: github.url,
    };
    const [data, socket] = [tempFolder(), new URL(process.env.DOCKER_HOST).pathname];
    chownSync(data, 1000, 1000);
    const { worker } = await composeServices({
      ...app,
      DOCKER_SOCKET: socket,
      DOCKER_GID: statSync(socket).gid,
      COUNTERSIGN_DATA: data,
      COUNTERSIGN_IMAGE: TEST_IMAGE,
      COUNTERSIGN_MODEL: "openai-compatible/scripted",
      OPENAI_BASE_URL: model.url,
      OPENAI_API_KEY: model.key,
    });
    Object.assign(worker.environment, stores);
    const network = await networkWith([github.url, model.url, ...Object.values(stores)]);
    const id = await startContainer([network, flagsOf(worker)], worker.command);
    await healthy(id);

    const web = await startServer({ ...app, ...stores, HOST: "127.0.0.1", PORT: "0", LOG_LEVEL: "error" }, "web");
    onTestFinished(() => web.close());
    github.webhooks.receiver = postTo(`${web.url}/api/github/webhooks`);
    const repo = github.createRepository({
      files: { "greeting.txt": "helo, world\n", ".github/agent.yml": "triage: false\n" },
    });
    model.script(
      runs("{ id -u; git show HEAD:greeting.txt; command -v node rg; ls /var/run/docker.sock; } >seen.txt 2>/dev/null"),
      calls("grep", { pattern: "he+lo", include: "greeting.txt" }),
      ({ lastMessage }) => writes("found.txt", lastMessage),
      reports("Look around"),
    );
    repo.createIssue({ title: "Fix the greeting" }).comment("/agent look around");
    await github.webhooks.drained();
    await web.idle();

    const [pull] = repo.pullRequests();
    expect(pull.file("seen.txt")).toMatch(/^1000\nhelo, world\n\S+\/rg\n$/);
    expect(pull.file("found.txt")).toContain("helo, world");
    model.verify();
    expect(await stop(id)).toBe("0");
  });
});
