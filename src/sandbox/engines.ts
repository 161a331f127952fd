import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { appArmorAdvice, bwrapEngine } from "./engines/bwrap.ts";
import { containerEngine } from "./engines/container.ts";
import { noEngine } from "./engines/none.ts";
import type { Result } from "./protocol/methods.ts";
import { type Engine, type EngineName, type Sandbox, SandboxError } from "./sandbox.ts";

const ISOLATING = ["docker", "podman", "bwrap"] as const;

/** Long enough to pull a large image. */
const PROBE_LIFETIME_MS = 15 * 60_000;

/** A named engine is returned untried. `auto` gives the first isolating one that works, and never `none`. */
export async function selectEngine(
  choice: EngineName | "auto",
  { image, env, signal }: { image: string; env: NodeJS.ProcessEnv; signal?: AbortSignal },
): Promise<Engine> {
  if (choice !== "auto") return createEngine(choice, env);
  const problems: string[] = [];
  for (const name of ISOLATING) {
    const engine = createEngine(name, env);
    const problem = await tryEngine(engine, image, env.COUNTERSIGN_DATA, signal);
    if (problem === undefined) return engine;
    problems.push(`- ${name}: ${problem}`);
  }
  const advice = "Install one: `sudo apt-get install bubblewrap` on Debian or Ubuntu, or Docker on macOS.";
  throw new SandboxError([`No sandbox engine works on this machine. ${advice}`, ...problems].join("\n"));
}

/**
 * Starts a sandbox and runs git in it, so that a server fails as it starts and not on its first request.
 * A worker that is itself in a container passes its data folder, the only one that it can mount.
 */
export async function probeEngine(
  engine: Engine,
  image: string,
  dataFolder?: string,
  signal?: AbortSignal,
): Promise<void> {
  const problem = await tryEngine(engine, image, dataFolder, signal);
  if (problem === undefined) return;
  const usesImage = engine.name === "docker" || engine.name === "podman";
  const advice = `Set COUNTERSIGN_SANDBOX to an engine that is installed (${ISOLATING.join(", ")} or auto)`;
  const imageAdvice = usesImage ? ", or COUNTERSIGN_IMAGE to a Linux image with sh and git" : "";
  throw new SandboxError(`The engine ${engine.name} does not work here. ${advice}${imageAdvice}.\n${problem}`);
}

/** What keeps each limit in this engine's sandboxes, on this machine. */
export function probeLimits(
  engine: Engine,
  image: string,
  dataFolder?: string,
  signal?: AbortSignal,
): Promise<Result<"process.limits">> {
  return withProbe(engine, image, dataFolder, (sandbox) => sandbox.call("process.limits", {}, { signal }));
}

/** Every container that it starts has `mark` at the end of its name. */
export function markedEngine(engine: Engine, mark: string | undefined): Engine {
  const { images } = engine;
  return {
    ...engine,
    start: (spec) => engine.start({ ...spec, mark }),
    images: images && { ...images, build: (spec, work) => images.build({ ...spec, mark }, work) },
  };
}

function createEngine(name: EngineName, env: NodeJS.ProcessEnv): Engine {
  if (name === "none") return noEngine(env);
  return name === "bwrap" ? bwrapEngine(env) : containerEngine(name, env);
}

/** Says what went wrong, if anything did. */
async function tryEngine(
  engine: Engine,
  image: string,
  dataFolder: string | undefined,
  signal?: AbortSignal,
): Promise<string | undefined> {
  signal?.throwIfAborted();
  return withProbe(engine, image, dataFolder, async (sandbox) => {
    try {
      const check = { command: "git init --quiet", timeoutMs: 60_000, maxLines: 10, maxBytes: 2000 };
      const { exitCode, output } = await sandbox.call("process.run", check, { signal });
      return exitCode === 0 ? undefined : `git does not work in the sandbox: ${output.trim()}`;
    } catch (error) {
      const problem = error instanceof Error ? error.message : String(error);
      return engine.name === "bwrap" ? problem + (await appArmorAdvice(problem)) : problem;
    }
  });
}

async function withProbe<T>(
  engine: Engine,
  image: string,
  dataFolder: string | undefined,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const parent = dataFolder || tmpdir();
  await mkdir(parent, { recursive: true });
  const workspace = await mkdtemp(join(parent, "countersign-probe-"));
  const sandbox = engine.start({ workspace, borrowed: [], image, label: "probe", lifetimeMs: PROBE_LIFETIME_MS });
  try {
    return await use(sandbox);
  } finally {
    await sandbox.close();
    await rm(workspace, { recursive: true, force: true });
  }
}
