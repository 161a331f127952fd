import type { Doorman } from "../../agent/doorman.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import { describeGrants, type GrantParts, grantsOf } from "../grants.ts";
import type { Job } from "../job.ts";
import { touchedBy } from "../restrict.ts";
import { BOUNDS, Entries, type Entry, type Manifest } from "./cache-entries.ts";
import { digestOf, keyOf, type Versions } from "./cache-keys.ts";

/** Commands that pin no versions would otherwise never see a new one. */
const MAX_AGE_MS = 7 * 24 * 3_600_000;
const MAX_TRANSFER_MS = 10 * 60_000;

export type CacheParts = Pick<Job, "config" | "environment" | "engine" | "setupCache"> &
  Partial<Pick<Job, "log" | "run">> &
  GrantParts;

/** The files that `setup` would run on. */
export interface CacheSubject {
  /** A commit, or the tree of a change. */
  readonly id: string;
  /** Stands for what else git could tell `setup` about the checkout, such as its branch and its tags. */
  readonly fingerprint?: string;
  versions(): Promise<Versions>;
}

/** What `setup` left in earlier sandboxes. Trouble with it costs a warning in the log, and never the run. */
export interface SetupCache {
  /** An entry that has what `setup` would leave, and that reached no host which this doorman denies. */
  find(doorman: Doorman): Promise<Entry | undefined>;
  /** Unpacks the entry, and closes it. After `false` the sandbox has only part of it, and must be replaced. */
  restore(entry: Entry, sandbox: Sandbox): Promise<boolean>;
  /** Call it before anything has run in the sandbox, and call the result once `setup` has passed. */
  watch(sandbox: Sandbox): Promise<(hosts: readonly string[]) => Promise<void>>;
}

/** Gives nothing where there is nothing to cache, or nowhere to keep it. */
export function openSetupCache(
  parts: CacheParts,
  subject: CacheSubject,
  image: string,
  signal: AbortSignal,
): SetupCache | undefined {
  const { config, environment, engine, log, setupCache: folder } = parts;
  const { identify } = engine;
  if (!folder || !identify || !config.setupCache.enabled || environment.setup.length === 0) return undefined;
  const entries = new Entries(folder, (err, entry) => log?.warn({ err, entry }, "Removed a damaged setup cache entry"));
  const identity = subject.id + (subject.fingerprint ?? "");
  const listing = subject.versions();
  listing.catch(() => {});
  const keyFor = async (system: string): Promise<string> =>
    keyOf(config, environment, `${engine.name} ${system} ${describeGrants(grantsOf(parts))}`, await listing);
  const warn = (message: string) => (err: unknown) => {
    signal.throwIfAborted();
    if (err instanceof SandboxError) throw err;
    log?.warn({ err }, message);
    return undefined;
  };

  async function find(doorman: Doorman): Promise<Entry | undefined> {
    // An image that is still being pulled has no name yet, and no entry.
    const [system, versions] = await Promise.all([identify?.(image).catch(() => undefined), listing]);
    if (system === undefined) return undefined;
    return entries.find(await keyFor(system), async ({ madeAt, inputs, digest, hosts }) => {
      if (Date.now() - madeAt > MAX_AGE_MS || digest !== digestOf(inputs, identity, versions)) return false;
      // An agent's own rules may deny a host that another's let `setup` reach.
      return (await doorman.duringSetup(async () => ({ all: hosts.every((host) => doorman.admits(host)) }))).all;
    });
  }

  return {
    find: (doorman) => find(doorman).catch(warn("The setup cache could not be used")),

    async restore(entry, sandbox) {
      try {
        for await (const piece of entry.archive()) {
          await sandbox.call("setup.write", { piece: piece.toString("base64") }, { signal });
        }
        await sandbox.call("setup.write", { piece: "" }, { signal });
        return true;
      } catch (error) {
        warn("An entry of the setup cache could not be unpacked")(error);
        await entry.discard().catch(() => {});
        return false;
      } finally {
        await entry.close();
      }
    },

    async watch(sandbox) {
      await sandbox.call("setup.watch", {}, { signal }).catch(warn("The setup cache could not be used"));
      const save = async (hosts: readonly string[]): Promise<void> => {
        const inputs = await sandbox.call(
          "setup.pack",
          { maxBytes: BOUNDS.entryBytes, commands: commandText(parts) },
          { signal },
        );
        const digest = digestOf(inputs, identity, await listing);
        const touched = parts.run && touchedBy(parts.run).filter((each) => each === "package" || each === "repository");
        const manifest: Manifest = {
          commit: subject.id,
          madeAt: Date.now(),
          hosts: [...hosts],
          inputs,
          digest,
          touched,
        };
        await entries.add(await keyFor(await identify(image)), manifest, archiveOf(sandbox, signal));
      };
      return (hosts) => save(hosts).catch(warn("The result of setup was not cached"));
    },
  };
}

function commandText({ environment: { setup, variables } }: CacheParts): string {
  return [...setup, ...Object.values(variables)].join("\n");
}

async function* archiveOf(sandbox: Sandbox, signal: AbortSignal): AsyncIterable<Buffer> {
  const deadline = Date.now() + MAX_TRANSFER_MS;
  while (Date.now() < deadline) {
    const { piece } = await sandbox.call("setup.read", {}, { signal });
    if (!piece) return;
    yield Buffer.from(piece, "base64");
  }
  throw new Error(`it took more than ${MAX_TRANSFER_MS / 60_000} minutes to save`);
}
