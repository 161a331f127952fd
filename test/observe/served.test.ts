import { expect, test } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { childProcess } from "../support/entrances.ts";
import { play } from "../support/scenario.ts";
import { pathsOf, scrape, startCollector } from "./support.ts";

test("the built server counts and traces a run that parks", async () => {
  const collector = await startCollector();
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_HEADERS: "api-key=dummy-collector-key",
    OTEL_SERVICE_NAME: "agent-staging",
    OTEL_BSP_SCHEDULE_DELAY: "50",
  };
  const options = { ...policy({ permission: { bash: { "tee *": "ask" } } }), env, entrance: childProcess };
  await play(options, async ({ issue, model, entrance, until }) => {
    const endings = () => collector.spans().flatMap(({ attributes }) => attributes["countersign.ending"] ?? []);
    model.script(runs("echo confidential | tee /dev/null"), says("It was confidential."));
    issue.comment("/agent do something confidential");
    await until(() => askIds(issue.replies()).length > 0 && endings().length === 1);
    issue.comment("/agent approve");
    await until(() => endings().includes("closed"));
    expect(endings()).toEqual(["parked", "queued", "closed"]);

    expect(await scrape(entrance.url)).toMatchObject({
      store_up: 1,
      runs_active: 0,
      'runs_started_total{intent="task"}': 1,
      'runs_ended_total{intent="task",outcome="finished"}': 1,
      steps_total: 2,
      'tool_seconds_count{tool="bash",status="completed"}': 1,
      'ask_wait_seconds_count{kind="call",verdict="approve"}': 1,
    });
    expect((await fetch(`${entrance.url}/readyz`)).status).toBe(200);
    expect(new Set(pathsOf(collector.spans()))).toEqual(
      new Set(["run", "run > step", "run > step > model", "run > tool bash"]),
    );
    expect(collector.requests[0]).toMatchObject({ url: "/v1/traces", headers: { "api-key": "dummy-collector-key" } });
    expect(collector.bodies[0]).toContain("agent-staging");
    expect(collector.bodies.join()).not.toMatch(new RegExp(`confidential|${model.key}`));
  });
});
