// Builds an image by changing a container and committing it. The engines' own builders are not used: they fetch what a
// Dockerfile names from the machine's network, and BuildKit can be given neither our gate nor a memory limit.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { HostClient } from "../client.ts";
import type { Launch } from "../host-process.ts";
import type { Builder, BuildSpec } from "../images.ts";
import { IMAGE_VARIABLES } from "../protocol/constants.ts";
import {
  CONTAINER_LABEL,
  type ContainerCli,
  mount,
  NO_SELINUX_LABEL,
  ROOT_CAPABILITIES,
  toolHostCommand,
} from "./cli.ts";
import { INSIDE } from "./layout.ts";
import { baseEnvironment } from "./programs.ts";
import { resourcesOf } from "./resources.ts";
import { stageRuntime } from "./runtime.ts";

/** Mounts, which a commit leaves out. */
const CONTEXT = "/.countersign-context";
const TEMPORARY = "/.countersign-build";

/** Where files wait on their way into the image. */
const INCOMING = "/.countersign-incoming";

const AS_ROOT = { user: "0", cwd: "/", env: { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" } };

export async function buildImage(
  cli: ContainerCli,
  spec: BuildSpec,
  work: (builder: Builder) => Promise<void>,
): Promise<void> {
  const { signal, onOutput, lifetimeMs } = spec;
  // Named like a run's folder, so that what a dead worker leaves is swept with those.
  const container = cli.container(spec);
  const folder = join(cli.data, "runs", container.name);
  const context = join(folder, "context");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await mkdir(context);
  const way = { egress: spec.egress, env: cli.env };
  const sandbox = new HostClient(cli.name, CONTEXT, launch(cli, spec, container, context), way);

  const run: Builder["run"] = async (step) => {
    const { exitCode, output } = await sandbox.call("build.run", step, { signal, onOutput });
    if (exitCode !== 0)
      throw new Error(`It ended with ${exitCode === null ? "a signal" : `status ${exitCode}`}:\n${output.trim()}`);
  };
  const shell = (script: string, ...args: string[]): Promise<void> =>
    run({ ...AS_ROOT, command: ["/bin/sh", "-c", script, "sh", ...args] });

  const builder: Builder = {
    run,
    async copyFiles(files, step) {
      const batch = await mkdtemp(join(context, "files-"));
      for await (const { path, content, executable } of files) {
        const file = join(batch, posix.resolve("/", path));
        await mkdir(dirname(file), { recursive: true });
        await writeFile(file, content, { mode: executable ? 0o700 : 0o600 });
      }
      await shell(`cp -R "$1" ${INCOMING} && chmod -R go=rX ${INCOMING}`, batch.replace(context, CONTEXT));
      await sandbox.call("build.copy", { ...step, root: INCOMING }, { signal });
      await Promise.all([shell(`rm -rf ${INCOMING}`), rm(batch, { recursive: true })]);
    },

    async copyFromImage(image, step) {
      const source = cli.container(spec).name;
      const flags = [`--name=${source}`, `--label=${CONTAINER_LABEL}=${spec.label}`, "--network=none"];
      try {
        await cli.run(["create", ...flags, "--entrypoint=/none", "--", await cli.reference(image)], { signal });
        for (const pattern of step.sources.map((path) => posix.resolve("/", path))) {
          const fixed = pattern.replace(/\/[^/]*[*?[].*$/s, "") || "/";
          const into = posix.join(INCOMING, posix.dirname(fixed));
          await shell('mkdir -p "$1"', into);
          // As a stream, so that the worker unpacks nothing and the engine writes through no link of the build's.
          const pack = ["cp", ...(cli.name === "docker" ? ["--follow-link"] : []), `${source}:${fixed}`, "-"];
          const unpack = [cli.name, "exec", "--interactive", container.name, "tar", "-xpf", "-", "-C", into];
          await cli.pipe(pack, unpack, { signal, timeoutMs: lifetimeMs });
          // With no separators, the shell matches the pattern and splits nothing.
          const list = `IFS=; for path in ${INCOMING}$1; do [ ! -e "$path" ] || printf '%s\\0' "$path"; done`;
          const command = ["/bin/sh", "-c", list, "sh", pattern];
          const { output } = await sandbox.call("build.run", { ...AS_ROOT, command }, { signal });
          await sandbox.call(
            "build.copy",
            { ...step, root: "/", sources: output.split("\0").slice(0, -1) },
            { signal },
          );
          await shell(`rm -rf ${INCOMING}`);
        }
      } finally {
        await cli.remove(source);
      }
    },
  };

  try {
    await work(builder);
    const fixed = baseEnvironment("", "", spec);
    const variables = JSON.stringify(spec.env, (name, value) => (Object.hasOwn(fixed, name) ? undefined : value));
    await shell(`printf %s "$1" >${IMAGE_VARIABLES} && chmod 644 ${IMAGE_VARIABLES}`, variables);
    await cli.run(["commit", container.name, spec.name], { signal, timeoutMs: lifetimeMs });
  } finally {
    await sandbox.close();
    await rm(folder, { recursive: true, force: true });
  }
}

async function launch(
  cli: ContainerCli,
  spec: BuildSpec,
  container: ReturnType<ContainerCli["container"]>,
  context: string,
): Promise<Launch> {
  const [image, runtime] = await Promise.all([cli.reference(spec.image), stageRuntime(cli)]);
  const args = [
    // New privileges are allowed, since a Dockerfile may use sudo, and could say USER root anyway.
    [...container.args, ...ROOT_CAPABILITIES, NO_SELINUX_LABEL, "--user=0:0", "--workdir=/", "--hostname=localhost"],
    [mount(runtime.folder, INSIDE.runtime), mount(context, CONTEXT), `--tmpfs=${TEMPORARY}`],
    toolHostCommand(image, runtime.command),
  ];
  return {
    command: [cli.name, ...args.flat()],
    ...cli.spawnOptions(),
    settings: {
      root: "/",
      home: `${TEMPORARY}/home`,
      scratch: `${TEMPORARY}/scratch`,
      ripgrep: runtime.ripgrep,
      limits: { ...resourcesOf(spec), folders: ["/"], ownProcesses: true },
      lifetimeMs: spec.lifetimeMs,
    },
    cleanUp: async (orderly) => void (orderly || (await cli.remove(container.name))),
  };
}
