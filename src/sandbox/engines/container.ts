import { randomUUID } from "node:crypto";
import { availableParallelism, homedir } from "node:os";
import { join, resolve } from "node:path";
import { HostClient } from "../client.ts";
import { openWeb } from "../egress/web.ts";
import type { Launch } from "../host-process.ts";
import type { Engine, SandboxSpec } from "../sandbox.ts";
import { INSIDE } from "./layout.ts";
import { readOnlyMounts } from "./mounts.ts";
import { accounts, handOver, takeBack, userName, workerIsRoot } from "./ownership.ts";
import { baseEnvironment } from "./programs.ts";
import { stageRuntime, stageTexts } from "./runtime.ts";

type Cli = "docker" | "podman";

/** Every sandbox container has this label. Its value names the run. */
export const CONTAINER_LABEL = "countersign.sandbox";

const LIMITS = { memory: "4g", cpus: 2, processes: 2048 };

/** Both programs hand the operator's proxy settings to a container, and those can hold a password. */
const PROXY_VARIABLES = ["HTTP", "HTTPS", "FTP", "ALL", "NO"].flatMap((kind) => [
  `${kind}_PROXY`,
  `${kind.toLowerCase()}_proxy`,
]);

/** `env` is for the docker or podman program, which passes none of it on. */
export function containerEngine(cli: Cli, env: NodeJS.ProcessEnv): Engine {
  return {
    name: cli,
    start: (spec) => new HostClient(cli, INSIDE.root, launch(cli, spec, env), { egress: spec.egress, env }),
    web: (listed) => openWeb({ env, private: listed }),
    containers: { list: () => list(cli, env), remove: (name) => remove(cli, name, env) },
    identify: (image) => imageId(cli, image, env),
  };
}

async function launch(cli: Cli, spec: SandboxSpec, env: NodeJS.ProcessEnv): Promise<Launch> {
  checkImage(spec.image);
  const data = env.COUNTERSIGN_DATA || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "countersign");
  const cache = join(data, "runtime");
  const [runtime, user] = await Promise.all([stageRuntime(cache), handOver(spec)]);
  const { uid, gid } = user;
  const etc = await stageTexts(accounts(user), cache);
  const { root, home, scratch } = INSIDE;
  const name = `countersign-${randomUUID()}${spec.mark ?? ""}`;
  const args = [
    ["run", "--rm", "--interactive", `--name=${name}`, `--label=${CONTAINER_LABEL}=${spec.label}`],
    // The engine's log would keep a copy of everything that the tools read.
    ["--log-driver=none", "--no-healthcheck"],
    ["--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", `--user=${uid}:${gid}`],
    [`--memory=${LIMITS.memory}`, `--memory-swap=${LIMITS.memory}`, `--pids-limit=${LIMITS.processes}`],
    [`--cpus=${Math.min(LIMITS.cpus, availableParallelism())}`],
    cli === "podman" ? podmanFlags(spec) : [],
    Object.entries(baseEnvironment(home, userName(user), spec)).map(([key, value]) => `--env=${key}=${value}`),
    PROXY_VARIABLES.map((key) => `--env=${key}=`),
    [`${mount(spec.workspace, root)}${spec.readOnly ? ",readonly" : ""}`, `--workdir=${root}`],
    [`${mount(runtime.folder, INSIDE.runtime)},readonly`],
    ["passwd", "group"].map((file) => `${mount(join(etc, file), `/etc/${file}`)},readonly`),
    readOnlyMounts(spec).map(([source, target]) => `${mount(source, target)},readonly`),
    // The shell stays as process 1, where it reaps orphans.
    ["--entrypoint=/bin/sh", "--", spec.image, "-c", '"$@"; exit', "sh", ...runtime.command],
  ];
  return {
    command: [cli, ...args.flat()],
    env,
    settings: {
      root,
      home,
      scratch,
      ripgrep: runtime.ripgrep,
      node: runtime.command.slice(0, -1),
      variables: spec.variables,
      lifetimeMs: spec.lifetimeMs,
    },
    async cleanUp(orderly) {
      if (!orderly) await remove(cli, name, env);
      await takeBack(spec);
    },
  };
}

function podmanFlags({ lifetimeMs }: SandboxSpec): string[] {
  const timeout = `--timeout=${Math.min(Math.ceil(lifetimeMs / 1000) + 5, 2 ** 31 - 1)}`;
  return [timeout, "--http-proxy=false", "--env-host=false", ...(workerIsRoot() ? [] : ["--userns=keep-id"])];
}

/** A repository chooses its image. That must be no flag, and no podman transport, which would read the worker's disk. */
function checkImage(image: string): void {
  const transport = /^(?:dir|oci|sif|ostree|tarball|containers-storage|docker-daemon|(?:docker|oci)-archive):/;
  if (/^[a-z0-9][\w.:/@-]{0,511}$/i.test(image) && !transport.test(image)) return;
  throw new Error(`${JSON.stringify(image.slice(0, 100))} is not an image name. Use one like node:24-bookworm.`);
}

/** A tag can move to another image. */
async function imageId(cli: Cli, image: string, env: NodeJS.ProcessEnv): Promise<string> {
  checkImage(image);
  const { execa } = await import("execa");
  const options = { env, extendEnv: false, timeout: 60_000 };
  return (await execa(cli, ["image", "inspect", "--format={{.Id}}", "--", image], options)).stdout;
}

/** The value is a line of CSV, so paths are quoted. */
function mount(source: string, target: string): string {
  const fields = [`source=${resolve(source)}`, `target=${target}`].map((field) => `"${field.replaceAll('"', '""')}"`);
  return `--mount=type=bind,${fields.join(",")}`;
}

async function list(cli: Cli, env: NodeJS.ProcessEnv): Promise<string[]> {
  const { execa } = await import("execa");
  const args = ["ps", "--all", `--filter=label=${CONTAINER_LABEL}`, "--format={{.Names}}"];
  return (await execa(cli, args, { env, extendEnv: false, lines: true, timeout: 60_000 })).stdout;
}

/** Fails quietly: most often the container never existed, or has removed itself. */
async function remove(cli: Cli, name: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { execa } = await import("execa");
  const atOnce = cli === "podman" ? ["--time=0"] : [];
  const options = { env, extendEnv: false, reject: false, timeout: 60_000 };
  await execa(cli, ["rm", "--force", "--volumes", ...atOnce, name], options);
}
