import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { startFakeGitHub } from "../../src/demo/github/server.ts";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { ownPostgres, ownRedis } from "./servers.ts";
import { service } from "./service.ts";

interface Options {
  readonly workers: number;
  /** Laid over the usual environment of every process. */
  readonly env?: NodeJS.ProcessEnv;
  /** The operator's file. */
  readonly config?: object;
  /** Whether PostgreSQL waits for the disk, as in production. */
  readonly fsync?: boolean;
}

/**
 * The App as it is run at scale, on loopback and in one temporary folder: a web process, workers with `bwrap`, and a
 * Redis and a PostgreSQL that nothing else uses. GitHub and the model are the stand-ins, in this process.
 * It needs `dist/`, and nothing of the test runner.
 */
export async function startDeployment({ workers: count, env: settings, config, fsync }: Options) {
  const folder = mkdtempSync(join(tmpdir(), "countersign-deployment-"));
  const closers = [];
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  const interrupted = (signal) => close().finally(() => process.kill(process.pid, signal));
  process.once("SIGINT", interrupted).once("SIGTERM", interrupted).once("exit", remove);
  let closing: Promise<void> | undefined;
  function close() {
    closing ??= (async () => {
      await Promise.allSettled(closers.map((closer) => closer()));
      remove();
      process.off("SIGINT", interrupted).off("SIGTERM", interrupted).off("exit", remove);
    })();
    return closing;
  }

  try {
    // PostgreSQL may run as another user.
    chmodSync(folder, 0o711);
    const github = await startFakeGitHub({ folder: join(folder, "github") });
    closers.push(github.close);
    const model = await startScriptedModel();
    closers.push(model.close);
    const redis = await ownRedis(join(folder, "redis"));
    const postgres = await ownPostgres(join(folder, "postgres"), fsync);
    closers.push(redis.stop, postgres.stop);
    await Promise.all([redis.start(), postgres.start()]);

    const env = {
      HOME: folder,
      APP_ID: String(github.app.id),
      PRIVATE_KEY: github.app.privateKey,
      WEBHOOK_SECRET: github.app.webhookSecret,
      COUNTERSIGN_METRICS_TOKEN: "dummy-metrics-token",
      GITHUB_API_URL: github.url,
      HOST: "127.0.0.1",
      PORT: "0",
      DATABASE_URL: postgres.url,
      REDIS_URL: redis.url,
      COUNTERSIGN_CONFIG: join(folder, "operator.yml"),
      COUNTERSIGN_SANDBOX: "bwrap",
      COUNTERSIGN_MODEL: "openai-compatible/scripted",
      OPENAI_BASE_URL: model.url,
      OPENAI_API_KEY: model.key,
      ...settings,
    };
    writeFileSync(env.COUNTERSIGN_CONFIG, stringify({ triage: false, ...config }));
    const web = service("web", join(folder, "web"), env);
    const workers = Array.from({ length: count }, (_, n) => service("worker", join(folder, `worker-${n + 1}`), env));
    const services = [web, ...workers];
    closers.push(...services.map((each) => each.close));
    await Promise.all(services.map((each) => each.start()));
    github.webhooks.receiver = postTo(`${web.url}/api/github/webhooks`);

    const runs = workers.map(({ data }) => join(data, "runs"));
    /** What the machine shows of sandboxes: workspaces, and the processes that name one in their command line. */
    const sandboxes = () => ({
      folders: runs.flatMap((path) => unlessGone(() => readdirSync(path), []).map((name) => join(path, name))),
      processes: readdirSync("/proc")
        .filter((name) => /^\d+$/.test(name))
        .filter((pid) => {
          const command = unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8"), "");
          return runs.some((path) => command.includes(path));
        }),
    });
    return { github, model, redis, postgres, web, workers, services, sandboxes, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
    return otherwise;
  }
}
