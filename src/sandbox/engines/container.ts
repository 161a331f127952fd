import { join } from "node:path";
import { HostClient } from "../client.ts";
import { openWeb } from "../egress/web.ts";
import type { Launch } from "../host-process.ts";
import { BUILT_IMAGES } from "../image-name.ts";
import type { Engine, Sandbox, SandboxSpec } from "../sandbox.ts";
import { ContainerCli, mount, NO_SELINUX_LABEL, toolHostCommand } from "./cli.ts";
import { containerImages, inspectImage } from "./images.ts";
import { INSIDE } from "./layout.ts";
import { laterMounts } from "./mounts.ts";
import { accounts, handOver, takeBack, userName, workerIsRoot } from "./ownership.ts";
import { baseEnvironment } from "./programs.ts";
import { resourcesOf } from "./resources.ts";
import { stageRuntime, stageTexts } from "./runtime.ts";
import { Services } from "./services.ts";

export { CONTAINER_LABEL } from "./cli.ts";

/** `env` is for the docker or podman program, which passes none of it on. */
export function containerEngine(name: "docker" | "podman", env: NodeJS.ProcessEnv): Engine {
  const cli = new ContainerCli(name, env);
  return {
    name,
    start: (spec) => start(cli, spec),
    web: (listed) => openWeb({ env, private: listed }),
    containers: { list: () => cli.list(), remove: (container) => cli.remove(container) },
    // A tag can move to another image. A built one is named after its inputs, and has a new id on each machine.
    identify: async (image) => (image.startsWith(`${BUILT_IMAGES}:`) ? image : (await inspectImage(cli, image)).id),
    images: containerImages(cli),
  };
}

function start(cli: ContainerCli, spec: SandboxSpec): Sandbox {
  const container = cli.container(spec);
  const names = Object.keys(spec.services ?? {});
  const services = names.length > 0 ? new Services(cli, spec, container.name) : undefined;
  const way = { egress: spec.egress, env: cli.env, local: names };
  const sandbox = new HostClient(cli.name, INSIDE.root, launch(cli, spec, container, services), way);
  return services?.beside(sandbox) ?? sandbox;
}

async function launch(
  cli: ContainerCli,
  spec: SandboxSpec,
  container: ReturnType<ContainerCli["container"]>,
  services: Services | undefined,
): Promise<Launch> {
  const image = await cli.reference(spec.image);
  const [runtime, user] = await Promise.all([stageRuntime(cli), handOver(spec)]);
  const etc = await stageTexts(cli, accounts(user));
  const { root, home, scratch } = INSIDE;
  const args = [
    container.args,
    ["--security-opt=no-new-privileges", NO_SELINUX_LABEL, `--user=${user.uid}:${user.gid}`],
    cli.name === "podman" && !workerIsRoot() ? ["--userns=keep-id"] : [],
    // Java looks up the machine's own name, and fails if it cannot.
    ["--hostname=localhost", ...(services?.sandboxFlags() ?? [])],
    Object.entries(baseEnvironment(home, userName(user), spec)).map(([key, value]) => `--env=${key}=${value}`),
    [mount(spec.workspace, root, spec.readOnly === true), `--workdir=${root}`, mount(runtime.folder, INSIDE.runtime)],
    ["passwd", "group"].map((file) => mount(join(etc, file), `/etc/${file}`)),
    laterMounts(spec).map(({ source, target, writable }) => mount(source, target, !writable)),
    toolHostCommand(image, runtime.command),
  ];
  return {
    command: [cli.name, ...args.flat()],
    ...cli.spawnOptions(),
    settings: {
      root,
      home,
      scratch,
      ripgrep: runtime.ripgrep,
      node: runtime.command.slice(0, -1),
      variables: spec.variables,
      sharesNetwork: services !== undefined,
      limits: { ...resourcesOf(spec), folders: ["/", root], ownProcesses: true, keepsFiles: spec.inPlace },
      lifetimeMs: spec.lifetimeMs,
    },
    async cleanUp(orderly) {
      await Promise.all([services?.stop(), orderly || cli.remove(container.name)]);
      await takeBack(spec);
    },
  };
}
