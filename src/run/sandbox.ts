import { judge } from "../agent/ask.ts";
import { Doorman } from "../agent/doorman.ts";
import type { Files } from "../config/config.ts";
import { prepareEnvironment } from "../environment/image.ts";
import { isRepositoryProbe } from "../environment/registries/late-fetches.ts";
import { readOnlyAccess } from "../environment/registries.ts";
import { deferredSandbox } from "../sandbox/deferred.ts";
import type { Egress, Sandbox, SandboxSpec } from "../sandbox/sandbox.ts";
import { failureOf } from "../session/proof.ts";
import { primaryPolicy } from "./assemble.ts";
import { describeGrants, grantsOf } from "./grants.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { restrict, restrictingRoutes } from "./restrict.ts";
import { type CacheParts, type CacheSubject, openSetupCache } from "./setup/cache.ts";
import { type CommandResult, runCommands, type Shell } from "./setup/commands.ts";

export type SandboxParts = Pick<Job, "session" | "run"> & CacheParts;

/** A folder's sandbox, with the repository's environment in it. Calls to the sandbox wait until it is `ready`. */
export interface Workspace extends Shell {
  /** Resolves once `setup` and `start` have ended, whether or not they passed. */
  readonly ready: Promise<void>;
  /** The results of `setup` and `start` so far. */
  readonly results: readonly CommandResult[];
  /** A second sandbox, in which the folder cannot be changed. It starts when it is first asked for. */
  readOnlySandbox(): Sandbox;
  close(): Promise<void>;
}

export interface SandboxOptions
  extends Pick<SandboxSpec, "lifetimeMs" | "readOnly">,
    Pick<Shell, "signal" | "timeLeftMs" | "watcher"> {}

/** The folder that a sandbox works in, and how far its files are trusted. */
export interface WorkFolder extends Pick<SandboxSpec, "workspace" | "inPlace" | "borrowed"> {
  /** The default branch, which an image is built from. */
  readonly files: Files;
  /** Fills the folder afresh. */
  checkOutAgain?(): Promise<unknown>;
  readonly subject?: CacheSubject;
  /** The only hosts that `setup` may reach beyond the rules. Without it the files are trusted, and fill the cache. */
  allowedHosts?(): Promise<readonly string[]>;
  /** Comes between `setup` and `start`, with the hosts that the default branch's `setup` reaches. */
  afterSetup?(sandbox: Sandbox, hosts: readonly string[]): Promise<void>;
}

/**
 * Builds the image, starts the sandbox with its services, and runs `setup` and `start`. It waits for a `setup` that
 * has to run, so that a failure is known from the beginning. All else goes on beside the caller's first model request.
 */
export async function openSandbox(
  parts: SandboxParts,
  folder: WorkFolder,
  options: SandboxOptions,
): Promise<Workspace> {
  const { session, run, config, environment, engine } = parts;
  const closing = new AbortController();
  const signal = AbortSignal.any([options.signal, closing.signal]);
  const policy = primaryPolicy(parts);
  const doorman = new Doorman((need) => judge({ policy, session, run }, need));
  const access = {
    ...grantsOf(parts),
    files: folder.files,
    variables: environment.variables,
    private: config.egress.private,
    policy: doorman,
  };
  const egress: Egress = {
    admits: (host) => doorman.admits(host),
    private: config.egress.private,
    readOnly: async (ask) => restrictingRoutes(parts, await readOnlyAccess(access, ask)),
  };
  const { timeLeftMs, watcher } = options;

  // An image that was built before does not say what its build fetched.
  if (typeof environment.image !== "string") {
    if (access.registries.some(({ token }) => token)) await restrict(parts, "package");
    if (access.github?.leave.length) await restrict(parts, "repository");
  }
  const prepared = await prepareEnvironment({
    engine,
    environment,
    files: folder.files,
    allowedImages: config.limits.images,
    fallbackImage: config.fallbackImage,
    // An image comes from the default branch, so its build reaches what `setup` reaches there.
    egress: { ...egress, admits: (host) => !doorman.denies(host) },
    scope: `${parts.repository?.fullName} ${describeGrants(access)}`,
    label: run.id,
    signal,
    onOutput: watcher?.output,
  });
  for (const text of [...environment.notes, ...prepared.notes]) await notice(parts, text);
  const { workspace, inPlace, borrowed } = folder;
  const { lifetimeMs, readOnly } = options;
  const spec: SandboxSpec = {
    ...prepared.spec,
    workspace,
    inPlace,
    borrowed,
    lifetimeMs,
    readOnly,
    label: run.id,
    egress,
  };

  let sandbox = engine.start(spec);
  const shell = (): Shell => ({ sandbox, doorman, signal, timeLeftMs, watcher });
  const results: CommandResult[] = [];
  const cache = folder.subject && openSetupCache(parts, folder.subject, spec.image, signal);
  const found = Promise.resolve(cache?.find(doorman));

  async function beginAgain(): Promise<void> {
    await sandbox.close();
    await folder.checkOutAgain?.();
    signal.throwIfAborted();
    sandbox = engine.start(spec);
  }

  async function fromCache(): Promise<readonly string[] | undefined> {
    const entry = await found;
    if (!entry || !cache) return undefined;
    for (const touched of entry.manifest.touched ?? []) await restrict(parts, touched);
    const began = Date.now();
    if (!(await cache.restore(entry, sandbox))) return void (await beginAgain());
    for (const [index, command] of environment.setup.entries()) {
      if (isRepositoryProbe(command)) continue;
      const ms = index === 0 ? Date.now() - began : 0;
      const result: CommandResult = {
        phase: "setup",
        command,
        exitCode: 0,
        output: "",
        ms,
        cached: entry.manifest.commit,
      };
      results.push(result);
      await watcher?.finished?.(result);
    }
    return entry.manifest.hosts;
  }

  async function runSetup(): Promise<readonly string[]> {
    if (environment.setup.length === 0) return [];
    const allowed = await folder.allowedHosts?.();
    const save = allowed ? undefined : await cache?.watch(sandbox);
    const { hosts } = await runPhase("setup", allowed);
    if (!failureOf({ checks: results })) await save?.(hosts);
    return allowed ?? hosts;
  }

  async function runPhase(
    phase: "setup" | "start",
    allowed: readonly string[] | undefined,
  ): Promise<{ hosts: string[] }> {
    const work = async (): Promise<{ checks: CommandResult[] }> => ({
      checks: await runCommands(shell(), phase, environment[phase]),
    });
    const { checks, hosts } = await doorman.duringSetup(work, allowed && new Set(allowed));
    results.push(...checks);
    sandbox.disconnect();
    return { hosts };
  }

  const ready = (async (): Promise<void> => {
    const hosts = (await fromCache()) ?? (await runSetup());
    if (results.at(-1)?.fatal) await beginAgain();
    await folder.afterSetup?.(sandbox, hosts);
    if (environment.start.length > 0) await runPhase("start", hosts);
  })();
  const main = deferredSandbox(
    sandbox,
    ready.then(() => sandbox),
  );
  let second: Sandbox | undefined;

  async function close(): Promise<void> {
    closing.abort(new Error("The sandbox was closed."));
    await Promise.allSettled([sandbox.close(), ready]);
    await Promise.all([second?.close(), sandbox.close()]);
  }

  try {
    if (environment.setup.length > 0 && !(await found)) await ready;
  } catch (error) {
    await close();
    throw error;
  }
  return {
    ...shell(),
    sandbox: main,
    ready,
    results,
    readOnlySandbox() {
      second ??= readOnly
        ? main
        : deferredSandbox(
            main,
            ready.then(() => engine.start({ ...spec, services: {}, readOnly: true })),
          );
      return second;
    },
    close,
  };
}
