import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { providers, startAimock } from "../support/aimock.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings, leftoverContainers } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { play, scenario } from "../support/scenario.ts";
import { hasServers, serverBackends } from "../support/stores.ts";

const files = { "greeting.txt": "helo\n" };

async function mainJob({ repo, issue, settle }) {
  issue.comment("/agent fix this");
  await settle();
  expect(repo.pullRequests().map((pull) => pull.file("greeting.txt"))).toEqual(["hello\n"]);
  expect(issue.replies()).toEqual([expect.stringContaining("opened #2")]);
  expect(published(repo, ".md")).toContain("Correct the greeting");
}

for (const { name, present } of ENGINES) {
  describeWith(name, present, `the main job in ${name}`, () => {
    scenario(
      "delivers, from a sandbox with no secret, network or host file",
      { files, env: engineSettings(name) },
      async (scene) => {
        const { github, repo, model, data } = scene;
        model.script(
          runs("env; cat /proc/[0-9]*/environ .git/config 2>/dev/null | tr '\\0' '\\n'; git log --oneline"),
          runs(`(echo > /dev/tcp/127.0.0.1/${new URL(github.url).port}) 2>/dev/null && echo reached || echo cut off`),
          runs(`ls ${join(data, "operator.yml")} ${process.cwd()} 2>/dev/null | wc -l`),
          writes("greeting.txt", "hello\n"),
          reports("Correct the greeting"),
        );
        await mainJob(scene);

        const [environment, network, hostFiles] = model.requests.slice(1).map(({ lastMessage }) => lastMessage);
        expect(environment).toMatch(/PATH=[\s\S]*Exit code 0/);
        for (const secret of [model.key, github.app.webhookSecret, "PRIVATE KEY", "ghs_", "extraheader"]) {
          expect(environment).not.toContain(secret);
        }
        expect(network).toContain("cut off");
        expect(hostFiles).toMatch(/^0\n/);
        const { run } = JSON.parse(published(repo, ".jsonl").split("\n")[0]);
        expect(await leftoverContainers(name, run)).toEqual([]);
      },
    );
  });
}

scenario("the main job on the embedded database", { files, embedded: true }, (scene) => {
  scene.model.script(writes("greeting.txt", "hello\n"), reports("Correct the greeting"));
  return mainJob(scene);
});

describeWith("PostgreSQL and Redis", hasServers, "the main job on servers", () => {
  scenario("delivers", { files, env: serverBackends }, (scene) => {
    scene.model.script(writes("greeting.txt", "hello\n"), reports("Correct the greeting"));
    return mainJob(scene);
  });
});

test.each(providers)("the main job through the provider %s", async (provider) => {
  const mock = await startAimock([
    { tool: "bash", input: { command: "cat greeting.txt" }, reasoning: "Look first." },
    { tool: "bash", input: { command: "echo hello > greeting.txt" } },
    { text: "Correct the greeting" },
  ]);
  onTestFinished(() => mock.close());
  const { model, env } = mock.settings(provider);
  await play({ files, env: { ...env, COUNTERSIGN_MODEL: model } }, mainJob);
  expect(mock.unusedTurns()).toEqual([]);
  expect(JSON.stringify(mock.requests()[1])).toContain("helo");
});
