import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { type Delivery, postTo } from "../../src/demo/github/webhooks.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const SERVER_SETTINGS = /^(?:APP_ID|PRIVATE_KEY|WEBHOOK_SECRET|HOST|PORT|COUNTERSIGN_(?:DATA|CONFIG|MODEL|SANDBOX))$/;
const BRISK = { coalesceMs: 50, watchMs: 300, pollMs: 300, retryMs: 100 };

/** A way for GitHub's events to reach the product. */
export interface Entrance {
  /** Where the App listens now, if this entrance has an address. */
  readonly url?: string;
  /** Gives the HTTP status, and rejects while the product is down. */
  deliver(delivery: Delivery): Promise<number>;
  /** Resolves when no work is left. Missing where that cannot be seen from outside. */
  idle?(): Promise<void>;
  /** Ends the product with SIGKILL. Missing where it has no process of its own. */
  kill?(): Promise<void>;
  /** Stops the product, unless it was killed, and starts it again on the same data. Missing where nothing stays up. */
  restart?(): Promise<void>;
  /** The Action's finished jobs in this scenario, as `runJob` gives them. */
  readonly jobs?: { exitCode: number; outputs: Record<string, string>; log: string; leftovers: string[] }[];
  close(): Promise<void>;
}

/** The App in the test's own process. */
export async function inProcess(env): Promise<Entrance> {
  const { startServer } = await import("../../src/server/server.ts");
  let server = await startServer(env);
  return {
    get url() {
      return server.url;
    },
    deliver: (delivery) => deliver(server, delivery),
    idle: () => server.idle(),
    async restart() {
      await server.close();
      server = await startServer(env);
    },
    close: () => server.close(),
  };
}

/** The built `countersign serve`, which can be killed. Its scenarios wait with `until`, not `settle`. */
export async function childProcess(env): Promise<Entrance> {
  let server = await serve(env);
  return {
    get url() {
      return server.url;
    },
    deliver: (delivery) => deliver(server, delivery),
    kill: () => server.end("SIGKILL"),
    async restart() {
      await server.end("SIGTERM");
      server = await serve(env);
    },
    close: () => server.end("SIGTERM"),
  };
}

/** The Action: each webhook starts a job on a clean runner, at once, whatever else is running. */
export async function workflow(env, github, pace: object = BRISK): Promise<Entrance> {
  const { runJob } = await import("./action.ts");
  const file = env.COUNTERSIGN_CONFIG;
  const runnerEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !SERVER_SETTINGS.test(name)));
  const inputs = {
    model: env.COUNTERSIGN_MODEL,
    sandbox: env.COUNTERSIGN_SANDBOX,
    config: file && (await readFile(file, "utf8")),
    "state-key": "a dummy key for the state",
  };
  const cancel = new AbortController();
  const started = [];
  const jobs = [];
  return {
    jobs,
    async deliver({ event, payload }) {
      // What a workflow's own token does starts no workflow.
      if (payload.sender.login === "github-actions[bot]") return 200;
      const { id, full_name: fullName, default_branch: defaultBranch } = payload.repository;
      const runner = { env: runnerEnv, signal: cancel.signal, pace };
      const job = runJob({ github, repo: { id, fullName, defaultBranch }, event, payload, inputs, ...runner });
      started.push(job.then((result) => jobs.push(result)));
      return 200;
    },
    async idle() {
      while (started.length > 0) await started.shift();
    },
    async close() {
      cancel.abort();
      await Promise.allSettled(started);
    },
  };
}

function deliver(server, delivery) {
  return postTo(`${server.url}/api/github/webhooks`)(delivery);
}

/** The built `countersign serve`, once it listens. */
export async function serve(env, role = "all") {
  // Away from the project's folder, where `serve` would read a developer's own `.env`.
  const options = { env, extendEnv: false, cwd: env.COUNTERSIGN_DATA, reject: false, all: true, buffer: false };
  const child = execa(process.execPath, [CLI, "serve", "--role", role], options);
  const lines = createInterface(child.all);
  const said = [];
  const url = await new Promise((resolve, reject) => {
    lines.on("line", (line) => {
      said.push(line);
      const address = line.match(/listening on (http\S+)/)?.[1];
      if (address) resolve(address);
      else if (!line.includes("is stopping")) console.error(line);
    });
    child.then(({ exitCode }) => reject(new Error(`countersign serve exited with ${exitCode} before it listened.`)));
  });
  return {
    url,
    child,
    said,
    async end(signal) {
      child.kill(signal);
      await child;
    },
  };
}
