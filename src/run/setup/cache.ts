import type { Doorman } from "../../agent/doorman.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import type { Job } from "../job.ts";
import { BOUNDS, Entries, type Entry, type Manifest } from "./cache-entries.ts";
import { digestOf, keyOf } from "./cache-keys.ts";

/** Commands that pin no versions would otherwise never see a new one. */
const MAX_AGE_MS = 7 * 24 * 3_600_000;
const MAX_TRANSFER_MS = 10 * 60_000;

export type CacheParts = Pick<Job, "config" | "start" | "mirror" | "engine" | "log" | "setupCache">;

/** A sandbox on a new checkout of `commit`, in which nothing has run. */
export interface Site {
  readonly sandbox: Sandbox;
  readonly doorman: Doorman;
  readonly signal: AbortSignal;
  readonly commit: string;
}

export interface Lookup {
  /** Set when the sandbox now has the files that `setup` made on this commit, having reached these hosts. */
  readonly restored?: { readonly commit: string; readonly hosts: readonly string[]; readonly ms: number };
  /** To be called once `setup` has passed, and before anything else runs in the sandbox. */
  save?(hosts: readonly string[]): Promise<void>;
}

/** The sandbox has part of an entry. The work must begin again in another, `withoutCache`. */
export class HalfRestored extends Error {}

export function withoutCache(job: Job): Job {
  return { ...job, setupCache: undefined };
}

/** Gives the sandbox what `setup` would leave, if an entry has it. Trouble with the cache costs only a warning. */
export async function consultCache(parts: CacheParts, site: Site): Promise<Lookup> {
  const { config, start, mirror, engine, log, setupCache: folder } = parts;
  const { sandbox, doorman, signal, commit } = site;
  if (!folder || !engine.identify || !config.setupCache.enabled || config.setup.length === 0) return {};
  const entries = new Entries(folder, (err, entry) => log.warn({ err, entry }, "Removed a damaged setup cache entry"));
  const warn = (err: unknown, message: string): void => {
    signal.throwIfAborted();
    if (err instanceof SandboxError) throw err;
    log.warn({ err }, message);
  };

  try {
    const [versions] = await Promise.all([mirror.versions(commit), sandbox.call("setup.watch", {}, { signal })]);
    const began = Date.now();
    // Only now is the image sure to have been pulled.
    const key = await keyOf(config, `${engine.name} ${await engine.identify(config.image)}`, versions);
    const entry = await entries.find(key, async ({ madeAt, inputs, digest, hosts }) => {
      if (began - madeAt > MAX_AGE_MS || digest !== digestOf(inputs, commit, versions)) return false;
      // An agent's own rules may deny a host that another's let `setup` reach.
      return (await doorman.duringSetup(async () => ({ all: hosts.every((host) => doorman.admits(host)) }))).all;
    });
    if (entry) {
      await restore(entry, site);
      return { restored: { commit: entry.manifest.commit, hosts: entry.manifest.hosts, ms: Date.now() - began } };
    }
    // Any writer can push to another branch, and so can the agent. What runs there must not reach other runs.
    if (commit !== start.policy) return {};

    const save = async (hosts: readonly string[]): Promise<void> => {
      const inputs = await sandbox.call("setup.pack", { maxBytes: BOUNDS.entryBytes }, { signal });
      const digest = digestOf(inputs, commit, versions);
      const manifest: Manifest = { commit, madeAt: Date.now(), hosts: [...hosts], inputs, digest };
      await entries.add(key, manifest, archiveOf(site));
    };
    return { save: (hosts) => save(hosts).catch((error) => warn(error, "The result of setup was not cached")) };
  } catch (error) {
    warn(error, "The setup cache could not be used");
    if (error instanceof HalfRestored) throw error;
    return {};
  }
}

async function restore(entry: Entry, { sandbox, signal }: Site): Promise<void> {
  try {
    for await (const piece of entry.archive()) {
      await sandbox.call("setup.write", { piece: piece.toString("base64") }, { signal });
    }
    await sandbox.call("setup.write", { piece: "" }, { signal });
  } catch (cause) {
    if (signal.aborted || cause instanceof SandboxError) throw cause;
    await entry.discard().catch(() => {});
    throw new HalfRestored("An entry could not be unpacked.", { cause });
  } finally {
    await entry.close();
  }
}

async function* archiveOf({ sandbox, signal }: Site): AsyncIterable<Buffer> {
  const deadline = Date.now() + MAX_TRANSFER_MS;
  while (Date.now() < deadline) {
    const { piece } = await sandbox.call("setup.read", {}, { signal });
    if (!piece) return;
    yield Buffer.from(piece, "base64");
  }
  throw new Error(`it took more than ${MAX_TRANSFER_MS / 60_000} minutes to save`);
}
