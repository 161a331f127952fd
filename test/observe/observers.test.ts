import { readFileSync } from "node:fs";
import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { runLog } from "../../src/observe/run-log.ts";
import { runMetrics } from "../../src/observe/run-metrics.ts";
import { storeMetrics } from "../../src/observe/store-metrics.ts";
import { openTracing } from "../../src/observe/tracing.ts";
import { watch } from "../../src/observe/watch.ts";
import { readSettings, serverSecrets } from "../../src/server/settings.ts";
import { Session } from "../../src/session/session.ts";
import { pathsOf, samplesIn, startCollector } from "./support.ts";

const lease = { session: "s1", repository: { id: 1, owner: "example", name: "widgets" } };
const request = { key: "k", intent: "task", thread: 7, text: "PRIVATE", origin: { kind: "thread", url: "" } };
const usage = { input: 100, output: 20, reasoning: 3, cacheRead: 50, cacheWrite: 0 };
const ask = { id: "0a1b2c3d", kind: "call", items: [], shown: { form: "command", text: "PRIVATE" } };
const call = (id, tool) => ({ type: "call", id, tool, input: '"PRIVATE"' });
const step = (parts, more = {}) => ({
  ...{ type: "step", model: "Amazon-Bedrock/tuned", agent: "build", ms: 1500, cost: 0.25 },
  ...{ parts, usage, finish: "stop", ...more },
});
const finished = (call, more = {}) => ({
  ...{ type: "call.finished", call, ms: 200, status: "completed", title: "PRIVATE", output: "PRIVATE" },
  ...more,
});

function recordingLog() {
  const lines = [];
  const write = (fields, message) => lines.push({ ...fields, message });
  return { lines, info: write, warn: write, error: write };
}

/** One journal, which each `hold` opens anew, as the next worker would. */
function holders(observers, log) {
  const stored = [];
  const journal = { read: async () => [...stored], append: async (entries) => void stored.push(...entries) };
  return async function hold(...events) {
    const session = await Session.open(journal);
    const stop = watch(session, lease, observers, log);
    for (const event of events) await session.record(event);
    stop();
    return stored;
  };
}

/** A run that parks, is resumed, is left to a third worker, and fails there. */
async function playRun(observers, log = recordingLog()) {
  const hold = holders(observers, log);
  await hold(
    { type: "run.started", run: "r1", request },
    { type: "step.failed", error: "PRIVATE", retryInMs: 1 },
    step([call("1", "task"), call("2", "PRIVATE")]),
    { type: "task.given", occasion: "o", to: "sub", agent: "explore", description: "PRIVATE" },
    step([call("1", "grep")], { child: "sub" }),
    finished("2", { status: "error" }),
    finished("1", { child: "sub" }),
    finished("1"),
    step([call("1", "Bash")]),
    { type: "ask.opened", ask },
    { type: "run.parked" },
  );
  await hold();
  await hold({ type: "ask.answered", ask: ask.id, verdict: "approve", by: "PRIVATE" }, finished("1"));
  await hold(
    { type: "summariser.replied", model: "PRIVATE/tuned", ms: 500, usage },
    { type: "history.pruned", before: 1, freed: 10 },
    { type: "run.ended", outcome: { kind: "failed", reason: "PRIVATE" } },
    { type: "run.closed" },
    { type: "reversal.done", key: "u", action: "undo" },
  );
  await hold({ type: "history.reset" });
}

test("a run that passes through three workers is counted once, under labels of our own", async () => {
  const registry = new Registry();
  await playRun([runMetrics(registry)]);
  const text = await registry.metrics();
  expect(samplesIn(text)).toMatchObject({
    runs_active: 0,
    'runs_started_total{intent="task"}': 1,
    'runs_ended_total{intent="task",outcome="failed"}': 1,
    runs_parked_total: 1,
    steps_total: 3,
    model_failures_total: 1,
    'model_seconds_sum{provider="bedrock"}': 4.5,
    'cost_usd_total{provider="bedrock"}': 0.75,
    'tokens_total{provider="bedrock",kind="cache_read"}': 150,
    'unpriced_calls_total{provider="other"}': 1,
    'tool_seconds_sum{tool="task",status="completed"}': 0.2,
    'tool_seconds_count{tool="grep",status="completed"}': 1,
    'tool_seconds_count{tool="bash",status="completed"}': 1,
    'tool_seconds_count{tool="other",status="error"}': 1,
    'ask_wait_seconds_count{kind="call",verdict="approve"}': 1,
    'compactions_total{method="pruned"}': 1,
  });
  expect(text).not.toMatch(/private|widgets|tuned/i);
});

test("the log has a line as each worker takes a run up, and as it leaves it", async () => {
  const log = recordingLog();
  await playRun([runLog(log)], log);
  const words = ["started", "parked", "resumed", "interrupted", "resumed", "ended"];
  const ids = { session: "s1", run: "r1", repository: "example/widgets", thread: 7 };
  expect(log.lines).toMatchObject(words.map((word) => ({ ...ids, message: `Run ${word}` })));
  expect(log.lines[1].asks).toEqual([ask.id]);
  expect(log.lines[5]).toMatchObject({ outcome: "failed", steps: 3, usd: 0.75 });
  expect(JSON.stringify(log.lines)).not.toContain("PRIVATE");
});

test("a collector gets a trace from each worker, with nothing that was said in the run", async () => {
  const collector = await startCollector();
  const tracing = openTracing({ url: collector.url, protocol: "http/json" }, recordingLog());
  await playRun([tracing.observer]);
  await tracing.close();

  const spans = collector.spans();
  const roots = spans.filter(({ name }) => name === "run");
  expect(roots.map(({ attributes }) => attributes["countersign.ending"])).toEqual(["parked", "interrupted", "closed"]);
  expect(roots.map(({ status }) => status.code)).toEqual([0, 0, 2]);
  expect(roots.map((root) => pathsOf(spans.filter(({ traceId }) => traceId === root.traceId)))).toEqual([
    [
      "run",
      "run > step",
      "run > step",
      "run > step > model",
      "run > step > model",
      "run > step > step",
      "run > step > step > model",
      "run > step > step > tool grep",
      "run > step > tool other",
      "run > step > tool task",
    ],
    ["run", "run > tool bash"],
    ["run", "run > model"],
  ]);
  expect(spans.find(({ name }) => name === "model")).toMatchObject({
    ms: 1500,
    attributes: { "countersign.run": "r1", "gen_ai.request.model": "tuned", "gen_ai.usage.input_tokens": 150 },
  });
  expect(collector.bodies.join()).not.toMatch(/private/i);
});

test("spans that a collector refuses cost a warning", async () => {
  const [collector, log] = [await startCollector(400), recordingLog()];
  const tracing = openTracing({ url: collector.url, protocol: "http/protobuf" }, log);
  await playRun([tracing.observer]);
  await tracing.close();
  expect(collector.requests[0].headers["content-type"]).toBe("application/x-protobuf");
  expect(log.lines).toMatchObject([{ spans: 14, message: expect.stringContaining("Dropped spans") }]);
});

test("an observer that throws does not fail the journal", async () => {
  const log = recordingLog();
  const broken = () => ({ entry: () => JSON.parse("{"), end() {} });
  const stored = await holders([broken], log)({ type: "run.started", run: "r1" }, { type: "run.closed" });
  expect(stored).toHaveLength(2);
  expect(log.lines[0].message).toBe("Could not observe a run");
});

test("the manual lists every metric, with its labels", () => {
  const registry = new Registry();
  storeMetrics(registry);
  runMetrics(registry);
  const manual = readFileSync(new URL("../../docs/monitoring.md", import.meta.url), "utf8");
  const table = manual.split("## Metrics")[1].split("##")[0];
  const rows = [...table.matchAll(/^\| `(\w+)` \|([^|]*)\|/gm)];
  expect(rows.map(([, name, labels]) => [`countersign_${name}`, labels.match(/\w+/g) ?? []])).toEqual(
    registry.getMetricsAsArray().map(({ name, labelNames }) => [name, labelNames]),
  );
});

const OTEL_EXPORTER_OTLP_ENDPOINT = "https://otel.example.com/base/";

test.for([
  [{}, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: " ", OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_SDK_DISABLED: "TRUE" }, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_TRACES_EXPORTER: "none" }, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT }, "https://otel.example.com/base/v1/traces"],
  [
    { OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "https://example.com/t" },
    "https://example.com/t",
  ],
])("with %j, spans go to %s", ([env, url]) => {
  expect(readSettings(env, "all").collector).toEqual(url && { url, protocol: "http/protobuf" });
});

test("a collector that cannot be used is refused by name, and its credentials are secrets", () => {
  const read = (env) => () => readSettings({ OTEL_EXPORTER_OTLP_ENDPOINT, ...env }, "all");
  expect(read({ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" })).toThrow("Set OTEL_EXPORTER_OTLP_PROTOCOL to one of http/");
  expect(read({ OTEL_EXPORTER_OTLP_ENDPOINT: "otel:4318" })).toThrow("Set OTEL_EXPORTER_OTLP_ENDPOINT to an address");
  const headers = "Authorization=Bearer%20dummy-one, x-tenant=production,api-key=dummy-two==";
  expect(serverSecrets({ OTEL_EXPORTER_OTLP_HEADERS: headers })).toEqual(["dummy-one", "dummy-two=="]);
});
