// The docker or podman program, and the flags that every container of ours has.
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { pipeline } from "node:stream";
import { checkImage, qualifiedImage } from "../image-name.ts";
import type { CallOptions, SandboxSpec } from "../sandbox.ts";
import { dataFolder } from "./layout.ts";
import { resourcesOf } from "./resources.ts";

/** Every container has this label. Its value names the run. */
export const CONTAINER_LABEL = "countersign.sandbox";

const OUTPUT_CHARACTERS = 2000;

/** Both programs hand the operator's proxy settings to a container, and those can hold a password. */
const PROXY_VARIABLES = ["HTTP", "HTTPS", "FTP", "ALL", "NO"].flatMap((kind) => [
  `${kind}_PROXY`,
  `${kind.toLowerCase()}_proxy`,
]);

/** What root needs to install packages, or to prepare a folder and drop to a user. It cannot forge or read packets. */
export const ROOT_CAPABILITIES =
  "CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
    .split(" ")
    .map((name) => `--cap-add=${name}`);

export type Owner = Pick<SandboxSpec, "label" | "mark" | "lifetimeMs" | "resources">;

interface Patience {
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

export class ContainerCli {
  readonly name: "docker" | "podman";
  /** For the program, which passes none of it on. */
  readonly env: NodeJS.ProcessEnv;
  /** A folder that containers can mount. */
  readonly data: string;
  readonly #references = new Map<string, string>();

  constructor(name: "docker" | "podman", env: NodeJS.ProcessEnv) {
    this.name = name;
    this.env = env;
    this.data = dataFolder(env);
  }

  /** For a `run` command. When a container runs out of memory, Podman leaves a file named `oom` in the current folder. */
  spawnOptions(): { env: NodeJS.ProcessEnv; cwd: string } {
    mkdirSync(this.data, { recursive: true });
    return { env: this.env, cwd: this.data };
  }

  /** Resolves to what it prints, and rejects with the end of its complaint. */
  async run(args: readonly string[], options: CallOptions & Patience = {}): Promise<string> {
    const { signal, onOutput, timeoutMs = 60_000 } = options;
    const { execa } = await import("execa");
    const child = execa(this.name, args, {
      env: this.env,
      extendEnv: false,
      stdin: "ignore",
      reject: false,
      maxBuffer: 2 ** 23,
      timeout: timeoutMs,
      cancelSignal: signal,
    });
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data: Buffer) => onOutput?.(data.toString()));
    const { failed, timedOut, stdout, stderr, originalMessage } = await child;
    if (!failed) return stdout;
    signal?.throwIfAborted();
    const silence = `${this.name} ${args[0]} ${timedOut ? `took over ${timeoutMs / 1000} seconds` : "failed"}`;
    throw new Error((stderr || stdout).trim().slice(-OUTPUT_CHARACTERS) || originalMessage || silence);
  }

  /** Hands what it prints to another command, however much that is. */
  async pipe(
    args: readonly string[],
    [program = "", ...rest]: readonly string[],
    { signal, timeoutMs }: Patience,
  ): Promise<void> {
    const { execa } = await import("execa");
    const options = { env: this.env, extendEnv: false, reject: false, cancelSignal: signal, timeout: timeoutMs };
    const source = execa(this.name, args, { ...options, stdin: "ignore", buffer: { stdout: false } });
    const sink = execa(program, rest, { ...options, stdin: "pipe" });
    // If the reader stops early, this closes the writer's pipe too. Their statuses say why.
    pipeline(source.stdout, sink.stdin, () => {});
    const failure = (await Promise.all([source, sink])).find(({ failed }) => failed);
    signal?.throwIfAborted();
    if (failure) throw new Error(failure.stderr.trim().slice(-OUTPUT_CHARACTERS) || failure.shortMessage);
  }

  /**
   * The name to give the program. Debian's Podman has no registry to look for a short one in, and both take a few hex
   * digits for the start of any local image's id.
   */
  async reference(image: string): Promise<string> {
    checkImage(image);
    if (/^(?:sha256:)?[0-9a-f]{64}$/.test(image)) return image;
    const full = qualifiedImage(image);
    if (this.name === "docker" || full === image || image.startsWith("docker.io/")) return full;
    // Podman's name for an image that the operator built under a short one.
    const local = `localhost/${image}`;
    const known =
      this.#references.get(image) ??
      (await this.run(["image", "exists", local]).then(
        () => local,
        () => full,
      ));
    this.#references.set(image, known);
    return known;
  }

  /** The start of a `run` command, for a container with no privileges that removes itself. */
  container({ label, mark = "", lifetimeMs, resources }: Owner): { name: string; args: string[] } {
    const name = `countersign-${randomUUID()}${mark}`;
    const { memory, cpus, processes } = resourcesOf({ resources });
    const timeout = `--timeout=${Math.min(Math.ceil(lifetimeMs / 1000) + 5, 2 ** 31 - 1)}`;
    const args = [
      ["run", "--rm", `--name=${name}`, `--label=${CONTAINER_LABEL}=${label}`, "--cap-drop=ALL"],
      // The engine's log would keep a copy of everything that the tools read.
      ["--log-driver=none", "--no-healthcheck"],
      [`--memory=${memory}`, `--memory-swap=${memory}`, `--pids-limit=${processes}`],
      [`--cpus=${Math.max(0.01, Math.min(cpus, availableParallelism())).toFixed(2)}`],
      this.name === "podman" ? [timeout, "--http-proxy=false", "--env-host=false"] : [],
      PROXY_VARIABLES.map((key) => `--env=${key}=`),
    ];
    return { name, args: args.flat() };
  }

  async list(): Promise<string[]> {
    const names = await this.run(["ps", "--all", `--filter=label=${CONTAINER_LABEL}`, "--format={{.Names}}"]);
    return names.split("\n").filter(Boolean);
  }

  /** Fails quietly: most often the container never existed, or has removed itself. */
  async remove(name: string): Promise<void> {
    const atOnce = this.name === "podman" ? ["--time=0"] : [];
    await this.run(["rm", "--force", "--volumes", ...atOnce, name]).catch(() => {});
  }
}

/** SELinux lets a labelled container read only folders that were relabelled, which would change a person's checkout. */
export const NO_SELINUX_LABEL = "--security-opt=label=disable";

/** The value is a line of CSV, so paths are quoted. */
export function mount(source: string, target: string, readOnly = true): string {
  const fields = [`source=${resolve(source)}`, `target=${target}`].map((field) => `"${field.replaceAll('"', '""')}"`);
  return `--mount=type=bind,${fields.join(",")}${readOnly ? ",readonly" : ""}`;
}

/** The end of a `run` command that starts the tool host. The shell stays as process 1, where it reaps orphans. */
export function toolHostCommand(image: string, command: readonly string[]): string[] {
  // The image's options are for the project's Node, and the tool host hands them on.
  const script = 'IMAGE_NODE_OPTIONS=$NODE_OPTIONS NODE_OPTIONS= "$@"; exit';
  return ["--interactive", "--network=none", "--entrypoint=/bin/sh", "--", image, "-c", script, "sh", ...command];
}
