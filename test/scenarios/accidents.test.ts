import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { embeddedStorage } from "../queue/harness.ts";
import { askIds, policy } from "../support/asks.ts";
import { workflow } from "../support/entrances.ts";
import { play, scenario } from "../support/scenario.ts";
import { describeWithSmallDisk, fill, smallDisk } from "../support/small-disk.ts";

const TOKEN = "a-dummy-token-for-the-operator-to-read-with";
const asking = policy({ permission: { bash: { "touch *": "ask" } } });

async function park({ issue, model, settle }) {
  model.script(runs("touch a.txt"));
  issue.comment("/agent fix this");
  await settle();
}

for (const [name, options] of [
  ["the App", { ...asking, env: { COUNTERSIGN_API_TOKEN: TOKEN, LOG_LEVEL: "fatal" } }],
  ["the Action", { ...asking, entrance: workflow }],
]) {
  scenario(`${name} ends a parked run whose issue is transferred, and says so there`, options, async (scene) => {
    await park(scene);
    const { webhooks } = scene.github;
    webhooks.hold();
    const moved = scene.issue.transfer(scene.github.createRepository());
    // A workflow hears only of the arrival.
    webhooks.release((held) => held.filter(({ payload }) => scene.entrance.url || payload.action === "opened"));
    await scene.settle();
    expect(moved.replies()).toEqual([
      expect.stringMatching(/^⏹️ \*\*Stopped\.\*\* The issue was transferred/),
      expect.stringMatching(/^### Withdrawn/),
    ]);
    if (!scene.entrance.url) return;
    const runs = await fetch(`${scene.entrance.url}/api/overview`, { headers: { authorization: `Bearer ${TOKEN}` } });
    expect(await runs.text()).toContain('"cancelled"');
  });
}

scenario("a comment whose POST lands after its worker has looked for it again does not stay", asking, async (scene) => {
  const { github, issue, model, settle } = scene;
  await park(scene);
  const before = issue.replies();
  for (const body of before) issue.comment(body, { by: `${github.app.slug}[bot]` });
  const quoted = issue.comment(before[0], { by: "reader" });
  model.script(reports("Add it"));
  issue.comment(`/agent approve ${askIds(before)[0]}`);
  await settle();
  expect(issue.replies()).toEqual([expect.stringMatching(/^✅/), expect.stringContaining("Approved")]);
  expect(issue.comments()).toContainEqual(quoted);
});

describeWithSmallDisk("a disk that is full for a while", () => {
  test("delays a run's edit, checkpoint and delivery, on the embedded database", async () => {
    const data = smallDisk(200);
    cpSync((await embeddedStorage()).COUNTERSIGN_DATA, data, { recursive: true });
    await play({ embedded: true, env: { COUNTERSIGN_DATA: data, TMPDIR: data } }, async (scene) => {
      const { repo, issue, model, settle, until } = scene;
      let makeRoom: (() => void) | undefined;
      const onFullDisk = (step) => async () => {
        await until(() => !makeRoom);
        makeRoom = fill(data);
        setTimeout(() => {
          makeRoom = void makeRoom();
        }, 1500);
        return step;
      };
      model.script(runs("seq 50000 >a.txt"), onFullDisk(writes("b.txt", "b\n")), onFullDisk(reports("Add them")));
      issue.comment("/agent fix this");
      await settle();
      expect(issue.replies()).toEqual([expect.stringMatching(/^✅.*opened #2.*\[transcript\]/s)]);
      expect(repo.paths("agent/issue-1")).toEqual(expect.arrayContaining(["a.txt", "b.txt"]));
    });
  });
});
