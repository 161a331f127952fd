import { realpathSync } from "node:fs";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HostClient } from "../client.ts";
import { openWeb } from "../egress/web.ts";
import type { Launch } from "../host-process.ts";
import type { Engine, SandboxSpec } from "../sandbox.ts";
import { takeBack } from "./ownership.ts";
import { baseEnvironment, hostPrograms } from "./programs.ts";
import { resourcesOf } from "./resources.ts";
import { workerToolchains } from "./toolchains.ts";

/** No isolation: the tool host is a plain child of the worker. Of `env` it gets only where the toolchains are. */
export function noEngine(env: NodeJS.ProcessEnv): Engine {
  return {
    name: "none",
    start(spec) {
      const root = realRoot(spec.workspace);
      return new HostClient("none", root, launch(root, spec, env), { egress: spec.egress, env });
    },
    web: (listed) => openWeb({ env, private: listed }),
  };
}

/** A missing folder is reported by the first call, like every other failure to start. */
function realRoot(workspace: string): string {
  try {
    return realpathSync(workspace);
  } catch {
    return workspace;
  }
}

async function launch(root: string, spec: SandboxSpec, env: NodeJS.ProcessEnv): Promise<Launch> {
  const { variables, lifetimeMs } = spec;
  const [{ bundle, ripgrep }] = await Promise.all([hostPrograms(), realpath(root)]);
  const folder = await realpath(await mkdtemp(join(tmpdir(), "countersign-sandbox-")));
  const home = join(folder, "home");
  const limits = { ...resourcesOf(spec), folders: [root, folder], ownProcesses: false, keepsFiles: spec.inPlace };
  return {
    command: [process.execPath, bundle],
    env: {
      ...baseEnvironment(home, env.USER || env.LOGNAME || "countersign", spec),
      ...workerToolchains(env).variables,
      PATH: env.PATH,
      // Java takes its home from the machine's list of users.
      MAVEN_OPTS: `-Duser.home=${home}`,
    },
    settings: { root, home, scratch: join(folder, "scratch"), ripgrep: [ripgrep], variables, limits, lifetimeMs },
    async cleanUp() {
      await takeBack({ workspace: folder });
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
