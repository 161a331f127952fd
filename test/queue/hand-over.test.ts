import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { hangs, reports, runs, says, together } from "../../src/demo/model/steps.ts";
import { startServer } from "../../src/server/server.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { openDatabase } from "../store/leased.ts";
import { askIds, mayLeaveMarks, policy } from "../support/asks.ts";
import { serve } from "../support/entrances.ts";
import { play } from "../support/scenario.ts";
import { serverBackends } from "../support/stores.ts";
import { describeWithServers } from "./harness.ts";

const EDIT = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";

/** Only the web role. The story starts the workers. */
async function webAlone(env) {
  const web = await startServer(env, "web");
  return { env, deliver: postTo(`${web.url}/api/github/webhooks`), idle: web.idle, close: web.close };
}

describeWithServers("workers", () => {
  test("pass one run on after a signal, a grace period that ends, a death and a pause", () =>
    play({ ...mayLeaveMarks, env: serverBackends, entrance: webAlone }, async (scene) => {
      const { repo, issue, github, model, entrance, data, until } = scene;
      const [marks, go] = [join(data, "marks"), join(data, "go")];
      const marked = () => (existsSync(marks) ? readFileSync(marks, "utf8").trim().split("\n") : []);
      const envOf = (name, settings) => {
        mkdirSync(join(data, name));
        return { ...entrance.env, COUNTERSIGN_DATA: join(data, name), ...settings };
      };
      const spawn = async (name, settings) => {
        const worker = await serve(envOf(name, settings), "worker");
        onTestFinished(() => worker.end("SIGKILL"));
        return worker;
      };
      const embed = async (name, settings) => {
        const worker = await startServer(envOf(name, settings), "worker");
        onTestFinished(() => worker.close());
        return worker;
      };
      const brief = { COUNTERSIGN_LEASE_SECONDS: "3" };
      const [sleeper, paused] = [[], []];
      model.script(
        together(
          runs(`echo short >> ${marks}; until [ -e ${go} ]; do sleep 0.05; done; echo a > a.txt; echo completed`),
          runs(`echo b > b.txt; echo long >> ${marks}; sleep 600`),
        ),
        runs(`echo doomed >> ${marks}; sleep 600`),
        async () => {
          await until(() => sleeper[0]);
          // It stops between two attempts at a write, where nothing but the fence is left to hold it back.
          github.failNext(EDIT, 502, { onMet: () => paused.push(sleeper[0].child.kill("SIGSTOP")) });
          return reports("Add two files");
        },
      );
      issue.comment("/agent fix this");

      const first = await spawn("first", { COUNTERSIGN_GRACE_SECONDS: "600" });
      await until(() => marked().length === 1);
      first.child.kill("SIGTERM");
      await until(() => first.said.join().includes("stopping"));
      writeFileSync(go, "");
      expect((await first.child).exitCode).toBe(0);
      expect(marked()).toEqual(["short"]);

      const second = await embed("second", { COUNTERSIGN_GRACE_SECONDS: "0" });
      await until(() => marked().length === 2);
      await second.drain();
      await second.close();

      const third = await spawn("third", { ...brief, COUNTERSIGN_GRACE_SECONDS: "600" });
      await until(() => marked().length === 3);
      third.child.kill("SIGTERM");
      await until(() => third.said.join().includes("stopping"));
      third.child.kill("SIGINT");
      expect((await third.child).exitCode).toBe(130);

      const fourth = await spawn("fourth", brief);
      sleeper.push(fourth);
      await until(() => paused.length > 0);
      await embed("fifth");
      await scene.settle();
      const before = github.requests.length;
      fourth.child.kill("SIGCONT");
      await fourth.end("SIGTERM");
      expect(github.requests.slice(before).filter(({ route }) => !route.startsWith("GET"))).toEqual([]);

      expect(marked()).toEqual(["short", "long", "doomed"]);
      expect(model.requests[1].text).toMatch(/completed.*interrupted/s);
      expect(repo.pullRequests().map((pull) => [pull.file("a.txt"), pull.file("b.txt")])).toEqual([["a\n", "b\n"]]);
      expect(issue.replies()).toEqual([expect.stringContaining("Done")]);
      const journal = await sqlSessions(await openDatabase(entrance.env), () => {}).read(repo, issue.number);
      expect(journal.filter(({ type }) => type === "run.parked" || type === "run.setback")).toMatchObject([
        { handedOver: true },
        { handedOver: true },
      ]);
    }));

  test("hear a verdict and a stop while the repository's share is used up", () =>
    play(
      {
        ...policy({ permission: { bash: { "echo asked": "ask" } } }),
        env: async () => ({ ...(await serverBackends()), COUNTERSIGN_REPOSITORY_CONCURRENCY: "1" }),
      },
      async ({ repo, issue, model, settle, until }) => {
        model.script(runs("echo asked"), hangs(), says("Resumed first."), says("Waited its turn."));
        issue.comment("/agent fix this");
        await settle();
        const [busy, waiting, withdrawn] = ["Busy", "Waiting", "Withdrawn"].map((title) => repo.createIssue({ title }));
        busy.comment("/agent take your time");
        await until(() => model.requests.length === 2);

        waiting.comment("/agent wait");
        withdrawn.comment("/agent never mind");
        withdrawn.comment("/agent stop");
        await until(() => withdrawn.replies().join().includes("Stopped"));
        issue.comment("/agent approve");
        await until(() => askIds(issue.replies()).length === 0);
        expect(model.requests).toHaveLength(2);
        expect(waiting.replies()).toEqual([]);

        busy.comment("/agent stop");
        await settle();
        expect(issue.replies()[0]).toContain("Resumed first.");
        expect(waiting.replies()[0]).toContain("Waited its turn.");
      },
    ));
});
