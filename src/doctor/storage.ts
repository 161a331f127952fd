import { existsSync } from "node:fs";
import { mkdtemp, rm, stat, statfs, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Redis } from "ioredis";
import pg from "pg";
import { whyNotPrivate } from "../server/data-folder.ts";
import type { ServerRole } from "../server/settings.ts";
import { type Check, type Finding, fail, ok, reasonOf, skip, warn } from "./check.ts";
import { settingsOf } from "./settings.ts";

const LOW_GIB = 2;

/** They take no lock and migrate nothing, so a server may be running. */
export function storageChecks(env: NodeJS.ProcessEnv, role: ServerRole): Check[] {
  const { data } = settingsOf("data", env);
  let redis: string | undefined;
  return [
    {
      name: "data folder",
      ifSilent: "Set COUNTERSIGN_DATA to a folder on a local disk.",
      run: () => checkFolder(data),
    },
    {
      name: "database",
      ifSilent: "Check DATABASE_URL, and that this machine can reach PostgreSQL.",
      async run(signal) {
        const { servers } = settingsOf("servers", env);
        if (!servers && role !== "all") return fail(`The ${role} role needs DATABASE_URL and REDIS_URL. Set both.`);
        redis = servers?.redis;
        return servers ? checkPostgres(servers.database, signal) : checkEmbedded(join(data, "database"));
      },
    },
    {
      name: "redis",
      ifSilent: "Check REDIS_URL, and that this machine can reach Redis.",
      run: async (signal) => (redis ? checkRedis(redis, signal) : skip("It needs DATABASE_URL and REDIS_URL.")),
    },
  ];
}

async function checkFolder(data: string): Promise<Finding> {
  // A folder that is not there yet is left for the server to make, as its own user.
  let existing = data;
  while (!existsSync(existing)) existing = dirname(existing);
  try {
    const trial = await mkdtemp(join(existing, "countersign-doctor-"));
    await writeFile(join(trial, "trial"), "trial").finally(() => rm(trial, { recursive: true }));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return fail(`Cannot write in ${data} (${code}). Set COUNTERSIGN_DATA to a folder that this user can write in.`);
  }
  const open = existing === data && whyNotPrivate(data, await stat(data));
  if (open) return fail(open);
  const { bavail, bsize } = await statfs(existing);
  const free = (bavail * bsize) / 2 ** 30;
  const text = `${data} can be written, with ${free.toFixed(1)} GiB free.`;
  return free < LOW_GIB ? warn(`${text} Make room for mirrors and workspaces.`) : ok(text);
}

function checkEmbedded(folder: string): Finding {
  if (!existsSync(folder)) return ok("Embedded. The first start creates it.");
  if (existsSync(join(folder, "PG_VERSION"))) return ok(`Embedded, in ${folder}. Only the server opens it.`);
  return fail(`${folder} holds no database that this user can read. Restore it, or move it away to start afresh.`);
}

async function checkPostgres(url: string, signal: AbortSignal): Promise<Finding> {
  const client = new pg.Client({ connectionString: url, application_name: "countersign doctor" });
  // The call that an error ends reports it.
  client.on("error", () => {});
  signal.addEventListener("abort", () => client.connection.stream.destroy());
  try {
    await client.connect();
    const { rows } = await client.query(`
      SELECT current_setting('server_version') AS version,
        current_setting('transaction_read_only')::boolean AS "readOnly",
        has_database_privilege(current_database(), 'CREATE') AS creates,
        to_regclass('countersign.migrations') IS NOT NULL AS migrated`);
    const { version, readOnly, creates, migrated } = rows[0];
    if (readOnly) return fail("PostgreSQL is read-only. Point DATABASE_URL at the primary.");
    if (!creates) return fail("This user cannot migrate. Run GRANT CREATE ON DATABASE <database> TO <user>.");
    const applied = migrated ? (await client.query("SELECT 1 FROM countersign.migrations")).rows.length : 0;
    const known = createRequire(import.meta.url)("#root/migrations/meta/_journal.json").entries.length;
    if (applied > known) return fail("A newer Countersign has migrated it. Upgrade Countersign, or restore a backup.");
    return ok(`PostgreSQL ${version}. ${applied < known ? "The next start migrates it." : "It is up to date."}`);
  } catch (error) {
    return fail(`Cannot use PostgreSQL (${reasonOf(error as Error)}). Check DATABASE_URL.`);
  } finally {
    await client.end();
  }
}

async function checkRedis(url: string, signal: AbortSignal): Promise<Finding[]> {
  const redis = new Redis(url, { retryStrategy: () => null, disconnectTimeout: 0 });
  // A command is told only that the connection closed.
  let cause: Error | undefined;
  redis.on("error", (error) => (cause ??= error));
  signal.addEventListener("abort", () => redis.disconnect());
  try {
    // INFO, since hosted services forbid CONFIG.
    const info = await redis.info();
    // A database number that Redis refuses ends no command.
    if (cause) throw cause;
    return judgeRedis(info);
  } catch (error) {
    return [fail(`Cannot use Redis (${reasonOf(cause ?? (error as Error))}). Check REDIS_URL.`)];
  } finally {
    redis.disconnect();
  }
}

function judgeRedis(info: string): Finding[] {
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S*)`, "m").exec(info)?.[1];
  const policy = field("maxmemory_policy");
  const problems = [
    field("role") === "slave" && fail("It is a replica. Point REDIS_URL at the primary."),
    policy === undefined && warn("It does not say what it evicts. See that `maxmemory-policy` is `noeviction`."),
    policy && policy !== "noeviction" && fail(`It may evict jobs (${policy}). Set \`maxmemory-policy noeviction\`.`),
    field("aof_enabled") !== "1" &&
      warn("AOF is off, so a restart empties the queues until the next sweep. Set `appendonly yes`."),
  ].filter((problem) => typeof problem === "object");
  return problems.length > 0 ? problems : [ok(`Redis ${field("redis_version")}, with noeviction and AOF.`)];
}
