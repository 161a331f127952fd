import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "drizzle-orm";
import { expect, onTestFinished, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { deploymentId, markOf } from "../../src/upkeep/marks.ts";
import { removeOrphans } from "../../src/upkeep/orphans.ts";
import { quiet, repository, request } from "../queue/harness.ts";
import { hold, openDatabase } from "../store/leased.ts";
import { ENGINES, engineSettings, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder } from "../support/sandbox.ts";
import { newStorage, plant } from "./storage.ts";

/** A session that has passed from a stalled worker to a live one. */
async function takenOver() {
  const database = await openDatabase(await newStorage());
  const { db } = database;
  await sqlSessions(database, () => {}).post(repository, request("a"));
  const stalled = await hold(database);
  await db.execute(sql`UPDATE countersign.sessions SET leased_until = now()`);
  const live = await hold(database);
  const [ours, theirs] = [await deploymentId(db, "here"), await deploymentId(db, "a copy")];
  const marks = {
    stalled: markOf(ours, stalled),
    live: markOf(ours, live),
    foreign: markOf(theirs, stalled),
    local: "",
  };
  return { premises: { db, data: emptyFolder(), log: quiet }, ours, marks, live };
}

test("a workspace is swept once its lease has ended, and no one else's ever is", async () => {
  const { premises, ours, marks, live } = await takenOver();
  const runs = join(premises.data, "runs");
  for (const [name, mark] of Object.entries(marks)) await plant(join(runs, name + mark, "work/file"));
  const left = async () => (await readdir(runs)).map((name) => name.split(".")[0]).sort();
  expect(await deploymentId(premises.db, "here")).toBe(ours);

  const down = { list: () => Promise.reject(new Error("The engine is down")) };
  await expect(removeOrphans(premises, ours, down)).rejects.toThrow("is down");
  expect(await left()).toEqual(["foreign", "live", "local"]);
  await live.release();
  await removeOrphans(premises, ours, undefined);
  expect(await left()).toEqual(["foreign", "local"]);
});

for (const { name, present } of ENGINES.filter(({ name }) => name !== "bwrap")) {
  describeWith(name, present, `orphans on ${name}`, () => {
    test("only the container of an ended lease is removed", async () => {
      const { premises, ours, marks } = await takenOver();
      const env = { ...process.env, ...engineSettings(name), COUNTERSIGN_DATA: premises.data };
      const engine = await selectEngine(name, { image: TEST_IMAGE, env });
      const answers = (sandbox) =>
        sandbox.call("process.run", { command: "true", timeoutMs: 60_000, maxLines: 1, maxBytes: 100 }).then(
          () => true,
          () => false,
        );
      const sandboxes = [];
      for (const mark of Object.values(marks)) {
        const spec = {
          workspace: emptyFolder(),
          borrowed: [],
          image: TEST_IMAGE,
          label: "orphans",
          lifetimeMs: 120_000,
        };
        const sandbox = engine.start({ ...spec, mark });
        onTestFinished(() => sandbox.close());
        expect(await answers(sandbox)).toBe(true);
        sandboxes.push(sandbox);
      }
      await removeOrphans(premises, ours, engine.containers);
      expect(await Promise.all(sandboxes.map(answers))).toEqual([false, true, true, true]);
    });
  });
}
