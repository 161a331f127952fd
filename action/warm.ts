import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { indexedFiles } from "../src/config/files/indexed.ts";
import { loadConfig } from "../src/config/load.ts";
import { resolveEnvironment } from "../src/environment/resolve.ts";
import { removeFolder } from "../src/run/folder.ts";
import { tipOf } from "../src/run/publish/branches.ts";
import { rehearse } from "../src/run/rehearse.ts";
import { usesOperatorVariables } from "../src/run/restrict.ts";
import { describeEnding, failureOf } from "../src/session/proof.ts";
import { openJobCache } from "./cache.ts";
import { stateSecret } from "./inputs.ts";
import { chooseEngine, connect, jobFolder, openRepository, patiently, type Step } from "./job.ts";
import { type Result, skipped } from "./result.ts";

const UNSHOWN = "A command of `setup` ended. It had something private, so its output is left out.";

/** Builds the default branch's environment into the cache. It calls no model, and only reads the repository. */
export async function warmCache(step: Step): Promise<Result> {
  const { env, inputs, event, log, signal } = step;
  const secret = stateSecret(inputs, env);
  if (!secret) return skipped("There is no key to encrypt the cache with. Set the input `state-key`.");
  const connection = await patiently(step, () => connect(step, event.repository));
  const { details } = connection;
  const folder = await jobFolder(env);
  try {
    const { mirror, operator } = await patiently(step, () => openRepository(step, connection, folder));
    const commit = await patiently(step, () => tipOf(mirror, details.defaultBranch));
    if (!commit) return skipped("The default branch has no commits.");
    const files = indexedFiles(mirror.files(commit));
    const { config } = await loadConfig({ operator, files });
    if (!config.setupCache.enabled) return skipped("`setup_cache` is off.");
    const environment = { ...(await resolveEnvironment(config, files)), start: [], verify: [] };
    const engine = await chooseEngine(step, operator, folder);

    const setupCache = join(folder, "setup-cache");
    const cache = await openJobCache({ folder: setupCache, engine, env, repository: event.repository.id, secret, log });
    const start = { policy: commit, commit, branch: details.defaultBranch };
    const parts = { config, environment, engine: cache.engine, mirror, start, log, setupCache, repository: details };
    let restricted = usesOperatorVariables({ operator, config, environment });
    const checks = await rehearse(parts, {
      folder,
      signal,
      watcher: {
        finished: ({ command, output, cached }) =>
          restricted ? log.print(UNSHOWN) : log.group(command, cached ? "It is cached." : output),
      },
      onRestricted: () => (restricted = true),
      onNote: (text) => log.annotate("warning", text),
    });

    const failure = failureOf({ checks });
    if (failure)
      throw new Error(
        `${restricted ? "A command" : failure.command} ${describeEnding(failure)}, so nothing was cached.`,
      );
    const added = (await cache.save()).length > 0;
    const summary = added ? "The environment is cached." : "There is nothing new to cache.";
    const key = added ? { "cache-key": `countersign-${randomUUID()}` } : {};
    return { outputs: { outcome: "finished", summary, ...key }, receipts: [summary] };
  } finally {
    await removeFolder({ folder, log });
  }
}
