import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings, leftoverContainers } from "../support/engines.ts";
import { childProcess } from "../support/entrances.ts";
import { describeWith } from "../support/needs.ts";
import { scenario } from "../support/scenario.ts";
import { hasServers, serverBackends } from "../support/stores.ts";

const echoAsks = policy({ permission: { bash: { "tee *": "ask" } } });

async function acrossAKill({ repo, issue, model, entrance, data, until }) {
  model.script(writes("log.txt", "before\n"), runs("echo approved | tee -a log.txt"), reports("Write the log"));
  issue.comment("/agent fix this");
  await until(() => askIds(issue.replies()).length > 0 && readdirSync(join(data, "runs")).length === 0);
  await entrance.kill();
  await entrance.restart();
  issue.comment("/agent approve");
  await until(() => issue.replies()[0].includes("Done"));

  expect(repo.file("log.txt", "agent/issue-1")).toBe("before\napproved\n");
  expect(model.requests).toHaveLength(3);
  expect(issue.replies()).toHaveLength(2);
}

scenario(
  "ask, park, kill the server, approve: the call runs once",
  { ...echoAsks, entrance: childProcess },
  acrossAKill,
);

describeWith("PostgreSQL and Redis", hasServers, "on servers", () => {
  scenario("a parked run survives a kill", { ...echoAsks, entrance: childProcess, env: serverBackends }, acrossAKill);
});

/** A server of the test's own. The address is not the sandbox's own localhost, so requests go through the gate. */
async function startSite() {
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    response.writeHead(404).end();
  }).listen(0, "127.0.0.2");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { hits, fetch: (path) => `git ls-remote http://127.0.0.2:${server.address().port}/${path}` };
}

const config = { egress: { private: ["127.0.0.2"] } };

function networkScenarios(env, afterParking = async (_scene) => {}) {
  scenario("a blocked host is approved, and then reached", { ...policy({}), config, env }, async (scene) => {
    const { issue, model, settle } = scene;
    const site = await startSite();
    model.script(runs(site.fetch("first")), runs(site.fetch("second")), says("Reached it."));
    issue.comment("/agent fetch it");
    await settle();
    expect(site.hits).toEqual([]);
    expect(issue.replies()[1]).toContain("127.0.0.2");
    await afterParking(scene);

    issue.comment("/agent approve");
    await settle();
    expect(model.requests[1].text).toContain("You may now connect to 127.0.0.2");
    expect(site.hits).toEqual([expect.stringContaining("/second/")]);
  });

  scenario(
    "setup reaches a host that the agent must ask for, and neither a denied one",
    { config, env },
    async (scene) => {
      const { repo, issue, model, settle } = scene;
      const site = await startSite();
      const setup = [`${site.fetch("setup")} || true`];
      repo.push(policy({ setup }).files);
      model.script(runs(site.fetch("agent")), says("I may not."));
      issue.comment("/agent fetch it");
      await settle();
      expect(site.hits).toEqual([expect.stringContaining("/setup/")]);
      issue.comment("/agent deny");
      await settle();
      expect(model.requests[1].text).toContain("You may not connect to 127.0.0.2");

      site.hits.length = 0;
      repo.push(policy({ setup, permission: { network: { "127.*": "deny" } } }).files);
      model.script(runs(site.fetch("agent")), says("It is denied."));
      issue.comment("/agent try again");
      await settle();
      expect(site.hits).toEqual([]);
      expect(issue.replies().at(-1)).toMatch(/Denied[\s\S]*127\.0\.0\.2/);
      expect(published(repo, ".jsonl")).toContain('"hosts":["127.0.0.2"]');
    },
  );
}

networkScenarios({});

for (const { name, present } of ENGINES) {
  describeWith(name, present, `in ${name}`, () => {
    networkScenarios(engineSettings(name), async ({ issue, data }) => {
      const run = issue.replies()[0].match(/countersign:run-(\S+)/)[1];
      expect(await leftoverContainers(name, run)).toEqual([]);
      expect(readdirSync(join(data, "runs"))).toEqual([]);
    });
  });
}
