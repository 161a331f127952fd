// Faults that are over by the time the worker could journal them.
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { describeWithServers } from "../queue/harness.ts";
import { askIds, policy } from "../support/asks.ts";
import { play, scenario } from "../support/scenario.ts";
import { serverBackends } from "../support/stores.ts";

/** Ends the connection of the first statement that writes this, once the journal has such an entry. */
async function dropOnce(url, write, entry) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`
    CREATE SEQUENCE met;
    CREATE FUNCTION drop_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF EXISTS (SELECT FROM countersign.entries WHERE entry LIKE '%"${entry}"%') THEN
        IF nextval('met') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END IF;
      END IF;
      RETURN NEW;
    END $$;
    CREATE TRIGGER drop_once BEFORE ${write} FOR EACH ROW EXECUTE FUNCTION drop_once()`);
  return async () => (await client.query("SELECT is_called FROM met")).rows[0].is_called;
}

describeWithServers("one lost connection to the database", () => {
  const renewal = "UPDATE OF leased_until ON countersign.sessions";

  test.each([
    ["before the first fetch", renewal, "run.started"],
    ["at a checkpoint", "INSERT ON countersign.blobs", "step"],
    ["before the transcript is pushed", renewal, "pull.opened"],
  ])("%s costs the run nothing", async (_, write, entry) => {
    const env = await serverBackends();
    await play({ env }, async ({ repo, issue, model, until }) => {
      const wasMet = await dropOnce(env.DATABASE_URL, write, entry);
      model.always(({ messages, lastMessage }) =>
        messages.length === 1 || lastMessage.includes("Check for their effects")
          ? writes("a.txt", "a\n")
          : reports("Add it"),
      );
      issue.comment("/agent fix this");
      await until(() => issue.replies().some((body) => !body.startsWith("⏳")));
      expect(await wasMet()).toBe(true);
      expect(issue.replies()).toEqual([expect.stringMatching(/^✅.*opened #2.*\[transcript\]/s)]);
      expect(repo.pullRequests().map((pull) => pull.file("a.txt"))).toEqual(["a\n"]);
    });
  });
});

const staysWarm = policy({ asks: { park_after: "30m" }, permission: { bash: { "echo asked": "ask" } } });

describeWithServers("a run that waits warm", () => {
  test("is passed on when its answer could not be journalled", async () => {
    const env = await serverBackends();
    await play({ ...staysWarm, env }, async ({ issue, model, until }) => {
      model.script(runs("echo asked"), says("It ran."));
      issue.comment("/agent fix this");
      await until(() => issue.replies()[0].includes("Waiting for an answer"));
      const wasMet = await dropOnce(env.DATABASE_URL, "INSERT ON countersign.entries", "ask.posted");
      issue.comment("/agent approve");
      await until(() => issue.replies()[0].includes("It ran."));
      expect(await wasMet()).toBe(true);
    });
  });
});

scenario("an ask that could not be posted does not wait unseen", staysWarm, async ({ github, issue, model, until }) => {
  model.script(async () => {
    await until(() => issue.replies().length === 1);
    github.failNext("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", 408);
    return runs("echo asked");
  }, says("It ran."));
  issue.comment("/agent fix this");
  issue.comment(`/agent approve ${await until(() => askIds(issue.replies())[0])}`);
  await until(() => issue.replies()[0].includes("It ran."));
});
