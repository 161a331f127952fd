// Containers that run beside a sandbox, in its network namespace.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../client.ts";
import type { Method, Params, Result } from "../protocol/methods.ts";
import { type CallOptions, type Sandbox, SandboxError, type SandboxSpec, type ServiceSpec } from "../sandbox.ts";
import { type ContainerCli, type Owner, ROOT_CAPABILITIES } from "./cli.ts";
import { getImage } from "./images.ts";
import { resourcesOf } from "./resources.ts";
import { outgrowsDisk } from "./service-disk.ts";

const READY_WITHIN_MS = 120_000;
/** An image may expose ports that it never opens, so one port that has been open this long will do. */
const SETTLE_MS = 3000;
/** How long a service that says nothing of its ports or its readiness is given to open one. */
const UNKNOWN_PORT_MS = 10_000;
const POLL_MS = 200;
const EXIT_WITHIN_MS = 10_000;
const LOG_CHARACTERS = 2000;
/** The status of a container whose program got SIGKILL. */
const KILLED = 137;

const NEED_SERVICES: readonly Method[] = ["process.run", "channel.open", "setup.watch"];

/** Docker's own remark, which would pass for the cause of a failure. */
const NO_FORWARDING = /^WARNING: IPv4 forwarding is disabled.*\n/;

interface Container {
  readonly name: string;
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves to the exit status. */
  readonly ended: Promise<number | null>;
  log: string;
}

interface Service extends ServiceSpec {
  readonly name: string;
  /** The ports that it is expected to open. */
  readonly opens: readonly number[];
}

/**
 * Services live in the process namespace of one more container, the keeper, which exits when its input closes. The
 * kernel then ends them, so they go with their worker whatever their images do. The sandbox sees none of their processes.
 */
export class Services {
  readonly #cli: ContainerCli;
  readonly #spec: SandboxSpec;
  readonly #specs: readonly [string, ServiceSpec][];
  readonly #sandboxName: string;
  readonly #containers: Container[] = [];
  readonly #stop = new AbortController();
  /** What went wrong with each service that commands go on without. */
  readonly #failures = new Map<string, string>();
  #stopped: Promise<void> | undefined;

  constructor(cli: ContainerCli, spec: SandboxSpec, sandboxName: string) {
    this.#cli = cli;
    this.#spec = spec;
    this.#specs = Object.entries(spec.services ?? {});
    this.#sandboxName = sandboxName;
    setMaxListeners(0, this.#stop.signal);
  }

  sandboxFlags(): string[] {
    // Docker does this by itself. A forwarded port may be 80.
    const lowPorts = this.#cli.name === "podman" ? ["--sysctl=net.ipv4.ip_unprivileged_port_start=0"] : [];
    return [...this.#hostFlags(), ...lowPorts];
  }

  /** Starts them. In the sandbox that is returned, commands wait until they are ready. */
  beside(sandbox: Sandbox): Sandbox {
    const ready = this.#startAll(sandbox);
    ready.catch(() => {});
    const call = async <M extends Method>(method: M, params: Params[M], options?: CallOptions): Promise<Result<M>> => {
      if (NEED_SERVICES.includes(method)) await unlessAborted(ready, options?.signal);
      const result = await sandbox.call(method, params, options);
      return method === "process.run" ? (this.#explained(result as Result<"process.run">) as Result<M>) : result;
    };
    return {
      engine: sandbox.engine,
      root: sandbox.root,
      call,
      disconnect: () => sandbox.disconnect(),
      close: async () => void (await Promise.all([sandbox.close(), this.stop()])),
    };
  }

  stop(): Promise<void> {
    this.#stop.abort(new SandboxError("The sandbox is gone, and its services with it."));
    this.#stopped ??= Promise.all(this.#containers.map((container) => this.#end(container))).then(() => {});
    return this.#stopped;
  }

  async #end({ name, child, ended }: Container): Promise<void> {
    child.stdin.destroy();
    const patience = setTimeout(() => child.kill("SIGKILL"), EXIT_WITHIN_MS);
    await ended;
    clearTimeout(patience);
    // Docker's client can return before the container has removed itself.
    await this.#cli.remove(name);
  }

  #explained(result: Result<"process.run">): Result<"process.run"> {
    if (result.exitCode === 0 || this.#failures.size === 0) return result;
    return { ...result, output: [result.output, ...this.#failures.values()].join("\n") };
  }

  async #startAll(sandbox: Sandbox): Promise<void> {
    // The tool host has its own ports by the time that it answers, so no service can take one.
    const up = sandbox.call("ports.listening", {});
    const namespaces = this.#startKeeper().then(async (keeper) => up.then(() => this.#namespaceFlags(keeper)));
    const found = Promise.all(
      this.#specs.map(([name, spec]) => this.#attempt(name, spec, () => this.#find(name, spec))),
    );
    const [first, ...rest] = await Promise.allSettled([up, namespaces, found]);
    if (first.status === "rejected") throw first.reason;
    for (const step of rest) {
      if (step.status === "rejected") throw new SandboxError(step.reason.message, { cause: step.reason });
    }
    const services = (await found).filter((service) => service !== undefined);
    const claimed = services.flatMap(({ opens }) => opens);
    const flags = await namespaces;
    await Promise.all(
      services.map((service) =>
        this.#attempt(service.name, service, () => this.#start(service, sandbox, flags, claimed)),
      ),
    );
  }

  async #attempt<T>(name: string, { optional }: ServiceSpec, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (cause) {
      this.#stop.signal.throwIfAborted();
      const message = `The service ${name} did not start. ${(cause as Error).message}`;
      if (!optional) throw new SandboxError(message, { cause });
      this.#failures.set(name, message);
      return undefined;
    }
  }

  async #find(name: string, spec: ServiceSpec): Promise<Service> {
    const { ports: exposed } = await getImage(this.#cli, spec.image, { signal: this.#stop.signal });
    const written = portPairs(spec).map(({ to }) => to);
    const image = await this.#cli.reference(spec.image);
    return { ...spec, name, image, opens: written.length > 0 ? written : exposed };
  }

  async #startKeeper(): Promise<string> {
    const image = await this.#cli.reference(this.#spec.image);
    const flags = ["--interactive", "--network=none", "--user=65534", "--entrypoint=/bin/sh"];
    const keeper = this.#run(this.#spec, [...flags, "--", image, "-c", "echo; cat; exit"]);
    const began = await Promise.race([once(keeper.child.stdout, "data"), keeper.ended]);
    if (!Array.isArray(began)) throw new Error(`The services did not start: ${keeper.log.trim()}`);
    return keeper.name;
  }

  /** Podman would refuse to remove a container whose namespace another has joined by name. */
  async #namespaceFlags(keeper: string): Promise<string[]> {
    if (this.#cli.name === "docker") return [`--network=container:${this.#sandboxName}`, `--pid=container:${keeper}`];
    const ids = await this.#cli.run(["container", "inspect", "--format={{.State.Pid}}", this.#sandboxName, keeper]);
    const [network, pid] = ids.split("\n");
    const flags = [`--network=ns:/proc/${network}/ns/net`, `--pid=ns:/proc/${pid}/ns/pid`, "--hostname=localhost"];
    return [...flags, ...this.#hostFlags()];
  }

  #hostFlags(): string[] {
    return this.#specs.map(([name]) => `--add-host=${name}:127.0.0.1`);
  }

  async #start(service: Service, sandbox: Sandbox, flags: string[], claimed: readonly number[]): Promise<void> {
    for (const pair of portPairs(service)) if (pair.from !== pair.to) await sandbox.call("ports.forward", pair);
    const resources = resourcesOf(this.#spec);
    // Together they get as much as the sandbox, so that listing more of them is no way around its limits.
    const part = (bytes: number): number => Math.floor(bytes / this.#specs.length);
    const share = { ...resources, memory: part(resources.memory), disk: part(resources.disk) };
    const container = this.#run({ ...this.#spec, resources: share }, [
      ...flags,
      ...ROOT_CAPABILITIES,
      "--shm-size=256m",
      ...Object.entries(service.variables).map(([key, value]) => `--env=${key}=${value}`),
      "--",
      service.image,
      ...(service.command ?? []),
    ]);
    const withLog = (text: string): string => `${text} The end of its log:\n${container.log.trim() || "(empty)"}`;
    const over = new AbortController();
    const deadline = setTimeout(
      () => over.abort("It was not ready in time."),
      Math.min(READY_WITHIN_MS, this.#spec.lifetimeMs / 2),
    );
    void container.ended.then((status) => {
      const hint = status === KILLED ? ` It may have used over ${inMiB(share.memory)} (resources.memory).` : "";
      const ending = `exited with status ${status}.${hint}`;
      over.abort(`It ${ending}`);
      if (!this.#failures.has(service.name)) {
        this.#failures.set(service.name, withLog(`The service ${service.name} ${ending}`));
      }
    });

    const signal = AbortSignal.any([over.signal, this.#stop.signal]);
    let waitingFor = ` It opened no port${service.opens.length > 0 ? ` of ${service.opens.join(", ")}` : ""}.`;
    try {
      await portsOpen(service, claimed, sandbox, signal);
      waitingFor = ` \`${service.ready}\` did not pass.`;
      while (service.ready) {
        const check = ["exec", container.name, "/bin/sh", "-c", service.ready];
        const failure = await this.#cli.run(check, { signal }).then(
          () => undefined,
          (error: Error) => error,
        );
        if (!failure) break;
        signal.throwIfAborted();
        waitingFor = ` \`${service.ready}\` did not pass (${failure.message.slice(-200)}).`;
        await sleep(POLL_MS, undefined, { signal });
      }
    } catch (error) {
      if (!over.signal.aborted) throw error;
      throw new Error(withLog(over.signal.reason + (container.child.exitCode === null ? waitingFor : "")));
    } finally {
      clearTimeout(deadline);
    }
    outgrowsDisk(this.#cli, container.name, share.disk, signal).then(
      (bytes) => {
        const reason = `it wrote ${inMiB(bytes)}, which is over its part of resources.disk or of the free room`;
        this.#failures.set(service.name, `The service ${service.name} was ended, because ${reason}.`);
        return this.#cli.remove(container.name);
      },
      () => {},
    );
  }

  #run(owner: Owner, flags: readonly string[]): Container {
    this.#stop.signal.throwIfAborted();
    const { name, args } = this.#cli.container(owner);
    const options = { ...this.#cli.spawnOptions(), detached: true };
    const child = spawn(this.#cli.name, [...args, "--security-opt=no-new-privileges", ...flags], options);
    const ended = new Promise<number | null>((resolve) => child.on("close", resolve).on("error", () => resolve(null)));
    const container: Container = { name, child, ended, log: "" };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        container.log = (container.log + text.replace(NO_FORWARDING, "")).slice(-LOG_CHARACTERS);
      });
    }
    this.#containers.push(container);
    return container;
  }
}

/**
 * This comes before `ready` too: while PostgreSQL's image sets up its database, `pg_isready` passes on a server that has
 * no port and is about to stop. A port that no service has `claimed` may be this one's, moved by a setting.
 */
async function portsOpen(
  service: Service,
  claimed: readonly number[],
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<void> {
  const { opens, ready } = service;
  if (opens.length === 0 && ready) return;
  let enough = opens.length > 0 ? Number.POSITIVE_INFINITY : Date.now() + UNKNOWN_PORT_MS;
  while (Date.now() < enough) {
    const listening = await sandbox.call("ports.listening", {}, { signal });
    if (opens.length > 0 && opens.every((port) => listening.includes(port))) return;
    if (listening.some((port) => opens.includes(port) || !claimed.includes(port))) {
      enough = Math.min(enough, Date.now() + SETTLE_MS);
    }
    await sleep(POLL_MS, undefined, { signal });
  }
}

function inMiB(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20)} MiB`;
}

function portPairs({ ports = [] }: ServiceSpec): Params["ports.forward"][] {
  return ports.map((pair) => {
    const [from = 0, to = from] = pair.split(":").map(Number);
    return { from, to };
  });
}
