import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { mayLeaveMarks } from "../support/asks.ts";
import { isRunning } from "../support/processes.ts";
import { scenario } from "../support/scenario.ts";

const options = {
  ...mayLeaveMarks,
  config: { transcript: "store" },
  env: { COUNTERSIGN_SWEEP_SECONDS: "1", COUNTERSIGN_LEASE_SECONDS: "12" },
};

scenario(
  "uninstalling stops the run and leaves nothing, but a late removal changes nothing",
  options,
  async (scene) => {
    const { github, repo, issue, model, data, settle, until, leftovers } = scene;
    const pidFile = join(data, "sleeper");
    const onDisk = () => ["mirrors", "transcripts"].flatMap((folder) => readdirSync(join(data, folder)));
    model.script(says("It is fine."), runs(`sleep 600 & echo $! > ${pidFile}; wait`));
    issue.comment("/agent is it fine?");
    await settle();
    issue.comment("/agent make sure");
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
    expect(leftovers()).toEqual([expect.stringMatching(/\.[0-9a-f]{16}\.[\w-]+\.\d+$/)]);

    const reselect = repo.deselect();
    reselect();
    const checks = () => github.requests.filter(({ body }) => body?.permissions?.metadata && body.repository_ids);
    await until(() => checks().length >= 3);
    expect(isRunning(pid)).toBe(true);
    expect(onDisk()).toEqual([`${repo.id}.git`, repo.owner]);

    repo.uninstall();
    await until(() => !isRunning(pid) && leftovers().length === 0 && onDisk().length === 0);
    expect(github.webhooks.deliveries.at(-1)).toMatchObject({ event: "installation", statuses: [200] });
  },
);
