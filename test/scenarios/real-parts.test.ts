import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { providers, startAimock } from "../support/aimock.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings, leftoverContainers, TEST_IMAGE } from "../support/engines.ts";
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

describeWith("docker", ENGINES[0].present, "an environment", () => {
  async function story({ repo, model, settle }) {
    const count = `use IO::Socket; $s = IO::Socket::INET->new(LocalPort => 7000, Listen => 9);
      while ($c = $s->accept) { print $c ++$n; close $c }`;
    const memory = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null";
    const facts = `echo $(cat /built ~/started) $MODE $(cat </dev/tcp/counter/7000) $(${memory})`;
    // The service has counted `start` and this command, so no earlier sandbox has used it.
    const expected = `main 1 fast 2 ${2 ** 29}`;
    const config = {
      image: { dockerfile: "Dockerfile" },
      services: { counter: { image: TEST_IMAGE, command: ["perl", "-e", count], ports: ["7000:7000"] } },
      variables: { MODE: "fast" },
      start: ["(cat </dev/tcp/localhost/7000; echo) >~/started"],
      verify: [`test "$(${facts})" = "${expected}"`],
      resources: { memory: "512m" },
    };
    const dockerfile = (word) => `FROM ${TEST_IMAGE}\nRUN echo ${word} >/built\n`;
    repo.push({ ".github/agent.yml": stringify(config), Dockerfile: dockerfile("main") });
    const pull = repo.openPullRequest({ files: { Dockerfile: dockerfile("branch") } });

    const review = calls("report_review", { summary: "It changes a word.", findings: [] });
    model.script(runs(facts), writes("a.txt", "a\n"), reports("Add a file"), runs(facts), review);
    for (const request of ["add a file", "review"]) {
      pull.comment(`/agent ${request}`);
      await settle();
    }
    expect(pull.replies()[0]).toContain("**Verified.**");
    const seen = [1, 4].map((index) => model.requests[index].lastMessage.split("\n")[0]);
    expect(seen).toEqual([expected, expected]);
  }
  test(
    "is the same for the agent, verification and review",
    () => play({ env: engineSettings("docker") }, story),
    300_000,
  );
});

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
    { tool: "report_task", input: { status: "done", title: "Correct the greeting", report: "It had a typo." } },
  ]);
  onTestFinished(() => mock.close());
  const { model, env } = mock.settings(provider);
  await play({ files, env: { ...env, COUNTERSIGN_MODEL: model } }, mainJob);
  expect(mock.unusedTurns()).toEqual([]);
  expect(JSON.stringify(mock.requests()[1])).toContain("helo");
});
