// What a change of the largest size that may be published costs a server on the embedded database.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { openEmbeddedBackend } from "../queue/embedded-backend.ts";
import { startFakeGitHub } from "../src/demo/github/server.ts";
import { postTo } from "../src/demo/github/webhooks.ts";
import { startScriptedModel } from "../src/demo/model/server.ts";
import { reports, runs } from "../src/demo/model/steps.ts";
import { askIds, policy } from "../test/support/asks.ts";
import { serve } from "../test/support/entrances.ts";
import { finished, waitFor } from "./deployment.ts";
import { type Measure, median, rounded } from "./figure.ts";
import { memoryOf } from "./machine.ts";

/** The default of `publish.max_mb`. */
const MIB = 25;
const REPOSITORY = policy({ verify: "test -s random.bin", permission: { bash: { sync: "ask" } } });

/** In a thread of its own, since the stand-in for GitHub stalls this one. It answers a message with its timings. */
const PROBE = `
  const { parentPort, workerData: url } = require("node:worker_threads");
  const times = [];
  parentPort.on("message", () => parentPort.postMessage(times.splice(0)));
  (async () => {
    for (;;) {
      const began = performance.now();
      const response = await fetch(url);
      if ((await response.json()).status !== "ok") throw new Error("The server is not healthy.");
      times.push(performance.now() - began);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  })();`;

export const measure: Measure = async (folder) => {
  const [github, model] = await Promise.all([
    startFakeGitHub({ folder: join(folder, "github") }),
    startScriptedModel(),
  ]);
  const data = join(folder, "data");
  // Creating a database takes more memory than anything after it, and a process would keep that for later.
  await (await openEmbeddedBackend(data)).close();
  writeFileSync(join(data, "operator.yml"), "triage: false\n");
  const server = await serve({
    PATH: process.env.PATH,
    LOG_LEVEL: "warn",
    APP_ID: String(github.app.id),
    PRIVATE_KEY: github.app.privateKey,
    WEBHOOK_SECRET: github.app.webhookSecret,
    HOST: "127.0.0.1",
    PORT: "0",
    GITHUB_API_URL: github.url,
    COUNTERSIGN_DATA: data,
    COUNTERSIGN_CONFIG: join(data, "operator.yml"),
    COUNTERSIGN_MODEL: "openai-compatible/scripted",
    COUNTERSIGN_SANDBOX: "none",
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: model.key,
  });
  github.webhooks.receiver = postTo(`${server.url}/api/github/webhooks`);
  const probe = new Worker(PROBE, { eval: true, execArgv: [], workerData: `${server.url}/healthz` });
  const timings = (): Promise<number[]> => new Promise((resolve) => probe.once("message", resolve).postMessage(0));

  /** The file is checkpointed, restored after a park, judged, verified and pushed. */
  async function add(bytes: number): Promise<void> {
    const repository = github.createRepository(REPOSITORY);
    const issue = repository.createIssue();
    model.script(runs(`head -c ${bytes} /dev/urandom >random.bin`), runs("sync"), reports("Add noise"));
    issue.comment("/agent add noise");
    await waitFor("an ask", () => issue.replies()[0]?.includes("Waiting") && askIds(issue.replies()).length > 0);
    await sleep(2_000);
    issue.comment("/agent approve");
    await finished(issue);
    const pushed = Number(repository.git("cat-file", "-s", "agent/issue-1:random.bin"));
    if (pushed !== bytes) throw new Error(`${pushed} bytes were pushed, not ${bytes}.`);
  }

  try {
    // These load the code and have it compiled.
    for (let round = 0; round < 2; round++) await add(1000);
    const { pid } = server.child;
    // V8 gives back what starting took only after a while at rest.
    await sleep(30_000);
    writeFileSync(`/proc/${pid}/clear_refs`, "5");
    const before = memoryOf(pid, "VmRSS");
    await timings();
    await add(MIB * 2 ** 20);
    const [peak, times] = [memoryOf(pid, "VmHWM"), await timings()];
    return [
      {
        name: `The server's peak memory over that at rest, against a random file of ${MIB} MiB`,
        unit: "times",
        value: (peak - before) / MIB,
        atMost: 4,
        notes: [`${rounded(before)} MiB at rest, ${rounded(peak)} MiB at the peak`],
      },
      {
        name: "Slowest answer to /healthz meanwhile",
        unit: "ms",
        value: Math.max(...times),
        atMost: 250,
        notes: [`The median of ${times.length} is ${rounded(median(times))} ms`],
      },
    ];
  } finally {
    await probe.terminate();
    await server.end("SIGTERM");
    await Promise.all([github.close(), model.close()]);
  }
};
